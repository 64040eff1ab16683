"""The server's promises, over HTTP on loopback."""

import asyncio
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from clarity_kit.core.errors import InputError
from clarity_kit.data.tables import read_table
from clarity_kit.listening.commits import GroupCommitter
from clarity_kit.listening.results import export_responses, read_progress, read_responses
from clarity_kit.listening.server import serve_studies
from clarity_kit.listening.study import open_study
from tests.listening.support import (
    COLUMNS,
    LABELS,
    SONGS,
    SYSTEM_GAINS_DB,
    Server,
    flat_listener,
    planned,
    ratings,
    reply,
)
from tests.support import clarity_kit

NO_PRACTICE = {"practice_trials": 0}


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False, timeout=30) as client:
        yield client


def joined(http, server, path):
    http.put(f"{server.url}{path}/consent").raise_for_status()
    return server.url + path


def test_acknowledged_responses_survive_kill_9_and_sending_again_changes_nothing(http, music_study):
    folder, links = music_study(changes=NO_PRACTICE)
    with Server(folder) as server:
        link = joined(http, server, links["L1"])
        for step in range(3):
            http.put(f"{link}/responses/{step}", json=reply(ratings(step))).raise_for_status()
        server.kill()
        assert all(stat.S_IMODE(each.stat().st_mode) == 0o600 for each in folder.glob("*.sqlite*"))
        server.start()
        assert http.get(f"{link}/position").json()["step"] == 3
        statuses = [
            http.put(f"{link}/responses/{step}", json=reply(ratings(value))).status_code
            for step, value in [(2, 2), (2, 99), (4, 99), (10**30, 99)]
        ]
    assert statuses == [200, 409, 409, 409]
    assert list(read_responses(folder)["clarity"]) == [0, 1, 2]
    assert links["L1"].rpartition("/")[2] not in server.log


def test_of_racing_answers_one_is_kept_even_with_two_servers(http, music_study):
    folder, links = music_study(changes=NO_PRACTICE)
    with Server(folder) as first, Server(folder) as second, ThreadPoolExecutor(12) as pool:
        urls = [f"{joined(http, server, links['L1'])}/responses/0" for server in (first, second)]
        sent = pool.map(lambda n: http.put(urls[n % 2], json=reply(ratings(n))), range(12))
        statuses = [response.status_code for response in sent]
    assert sorted(statuses) == [200] + [409] * 11
    assert list(read_responses(folder)["clarity"]) == [statuses.index(200)]


def test_a_failed_commit_acknowledges_nothing_and_the_next_one_works(music_study):
    def fail():
        raise sqlite3.OperationalError("database or disk is full")

    async def scenario(database):
        committer = GroupCommitter(database)
        group = [committer.commit(lambda: database.record_consent("L1")), committer.commit(fail)]
        outcomes = await asyncio.gather(*group, return_exceptions=True)
        await committer.commit(lambda: database.record_consent("L2"))
        return outcomes

    with open_study(music_study()[0]) as study:
        outcomes = asyncio.run(scenario(study.database))
        assert [type(each) for each in outcomes] == [sqlite3.OperationalError] * 2
        assert [study.database.has_consented(name) for name in ("L1", "L2")] == [False, True]


def test_only_a_whole_answer_from_a_consenting_participant_is_saved(http, music_study):
    folder, links = music_study(changes=NO_PRACTICE)
    incomplete = [
        reply(dict.fromkeys(COLUMNS[1:], 5)),
        reply(ratings(5) | {"other": 5}),
        *(reply(ratings(value)) for value in (101, -1, None, "5", True, 5.5)),
        reply("dog"),
        reply(ratings(5), plays=0),
        [],
    ]
    with Server(folder) as server:
        early = server.url + links["L1"]
        assert http.get(f"{early}/audio/0").status_code == 409
        assert http.put(f"{early}/responses/0", json=reply(ratings(5))).status_code == 409
        url = f"{joined(http, server, links['L1'])}/responses/0"
        assert {http.put(url, json=body).status_code for body in incomplete} == {422}
        assert http.put(url, content=b"{").status_code == 422
        assert http.put(url, content=b" " * 20_000).status_code == 413
    assert read_responses(folder).empty
    assert "Traceback" not in server.log


def test_a_link_opens_only_its_own_trials(http, music_study, sounds_study):
    (music, links), (sounds, sound_links) = music_study(changes=NO_PRACTICE), sounds_study()
    with Server(music, sounds) as server:
        for name in ("L1", "L2"):
            link = joined(http, server, links[name])
            assert http.get(f"{link}/audio/0").content == planned(music, name)[0][1].read_bytes()
        assert http.get(f"{link}/audio/1").status_code == 409
        assert http.get(f"{link}/", follow_redirects=True).url == link
        assert http.get(f"{server.url}{sound_links['P01']}/test").json()["labels"] == LABELS
        paths = ["/", "/docs", "/links.csv", "/audio/0/0.wav", "/p/L1", links["L1"][:-1]]
        paths += [links["L1"] + tail for tail in ("0/audio/0", "/setup/0", "/pictures/0")]
        assert {http.get(server.url + path).status_code for path in paths} == {404}


def take_part(http, link, answers):
    """Return everything that the server sent, and the audio responses alone."""
    received = [http.get(link + tail) for tail in ("", "/test", "/position", "/setup/volume")]
    audio = []
    for step, answer in enumerate(answers):
        audio.append(http.get(f"{link}/audio/{step}"))
        received.append(http.put(f"{link}/responses/{step}", json=reply(answer)))
    assert {each.status_code for each in received + audio} == {200}
    assert received[-1].json()["position"]["phase"] == "finished"
    return received + audio, audio


def test_nothing_sent_tells_the_systems_apart(http, music_study):
    folder, links = music_study()
    with Server(folder) as server:
        received, audio = take_part(http, joined(http, server, links["L1"]), [ratings(5)] * 12)
    for response in received:
        sent = str(response.headers.raw).encode() + response.content
        assert not any(name.encode() in sent for name in (*SYSTEM_GAINS_DB, *SONGS))
        assert response.headers["referrer-policy"] == "no-referrer"
        assert response.headers["cache-control"] == "no-store"
    headers = [{k: v for k, v in each.headers.items() if k != "date"} for each in audio]
    assert all(each == headers[0] for each in headers)
    assert len({each.content[:44] for each in audio}) == 1


def test_a_missed_sound_comes_round_again_and_only_familiarisation_has_feedback(http, sounds_study):
    folder, links = sounds_study()
    first, *others = [each["label"] for each, _ in planned(folder, "P01", is_practice=True)]
    answers = [others[0], *others, others[0], first, *["tone_03"] * 6]
    with Server(folder) as server:
        link = joined(http, server, links["P01"])
        assert http.put(f"{link}/responses/0", json=reply("unknown")).status_code == 422
        received, _ = take_part(http, link, answers)
    feedback = [each.json()["label"] for each in received if each.request.method == "PUT"]
    assert feedback == [first, *others, first, first, *[None] * 6]
    texts = [each.text for each in received if "json" in each.headers["content-type"]]
    assert not any(word in text for text in texts for word in ("tmr", "-47", "sentence", 'take"'))
    rows = read_responses(folder)
    assert rows[["sound", "label", "sentence", "tmr_db"]].to_dict("records") == [
        each for each, _ in planned(folder, "P01")
    ]
    assert list(rows["correct"]) == list(rows["label"] == "tone_03")


def test_progress_and_export_follow_a_running_study(http, music_study, tmp_path):
    panel = {"=1+1": flat_listener("=1+1", 66, 70), "L1": flat_listener("L1", 25, 30)}
    folder, links = music_study(participants=panel, changes={"practice_trials": 1})
    with Server(folder) as server:
        link = joined(http, server, links["=1+1"])
        for step, visit in enumerate("zzy"):
            http.put(f"{link}/responses/{step}", json=reply(ratings(step), visit=visit))
        progress = clarity_kit("listen", "progress", folder).stdout
        clarity_kit("listen", "export", folder, "--out", tmp_path / "out.csv")
    assert "2 of 18 trials done; 0 of 2 participants finished" in progress
    assert list(read_progress(folder)["stage"]) == ["trials", "not started"]
    assert "\n'=1+1," in (tmp_path / "out.csv").read_text(encoding="utf-8")
    rows = read_table(tmp_path / "out.csv").cells
    assert rows[["Song", "Team"]].to_dict("records") == [c for c, _ in planned(folder, "=1+1")[:2]]
    assert rows[["Severity", "audio_listener", "preference", "trial", "visit"]].values.tolist() == [
        ["Severe", "L3", "1", "1", "1"],
        ["Severe", "L3", "2", "2", "2"],
    ]


def test_studies_export_together_if_they_ask_different_people_the_same(
    http, music_study, sounds_study, tmp_path
):
    folders, links = zip(*(music_study(changes={"practice_trials": 0}) for _ in "abc"), strict=True)
    with Server(*folders) as server:
        for paths, name in zip(links, ("L1", "L2", "L1"), strict=True):
            http.put(f"{joined(http, server, paths[name])}/responses/0", json=reply(ratings(7)))
    clarity_kit("listen", "export", *folders[:2], "--out", tmp_path / "out.csv")
    assert list(read_table(tmp_path / "out.csv").text("participant_id")) == ["L1", "L2"]
    with pytest.raises(InputError, match="both have responses from 'L1'"):
        read_responses(*folders)
    with pytest.raises(InputError, match="different questions"):
        read_responses(folders[0], sounds_study()[0])


@pytest.mark.parametrize("name", ["links.csv", "study.sqlite", "ratings.xlsx"])
def test_an_export_never_replaces_part_of_a_study(music_study, name):
    folder, _ = music_study()
    with pytest.raises(InputError, match=name):
        export_responses(folder, folder / name)


def test_another_format_version_or_a_damaged_database_is_refused(music_study):
    folder, _ = music_study()
    with closing(sqlite3.connect(folder / "study.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        read_responses(folder)
    (folder / "study.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="cannot be opened"):
        read_responses(folder)


def test_serving_is_refused_on_a_busy_port_twice_over_or_without_the_audio(music_study, tmp_path):
    folder, _ = music_study()
    with Server(folder) as server, pytest.raises(InputError, match="Cannot listen"):
        serve_studies([folder], port=httpx.URL(server.url).port)
    with pytest.raises(InputError, match="the same study"):
        serve_studies([folder, shutil.copytree(folder, tmp_path / "copy")], port=0)
    planned(folder, "L3")[0][1].unlink()
    with pytest.raises(InputError, match="lacks 1 of its audio files"):
        serve_studies([folder], port=0)
