"""Both tests as participants meet them, in headless Chromium."""

import re

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from clarity_kit.data.audio import read_audio, write_audio
from clarity_kit.dsp.loudness import rms
from clarity_kit.listening.results import read_responses
from tests.listening.participant import KeyboardUser, MouseUser
from tests.listening.support import (
    COLUMNS,
    LABELS,
    RATE,
    Server,
    flat_listener,
    planned,
    ratings,
    reply,
    write_pictures,
)
from tests.support import clarity_kit

VALUES = [0, 100, 50, 13, 62, 87]


@pytest.fixture
def context(browser):
    """A tablet's window, in which no page may fail or ask another host for anything."""
    faults = []
    with browser.new_context(viewport={"width": 1024, "height": 640}, has_touch=True) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda each: "//127.0.0.1:" in each.url or faults.append(each.url))
        yield context
    assert faults == []


class Audit:
    """Checks each kind of screen once: axe's rules, the size of targets, and reflow."""

    def __init__(self):
        self.screens = set()

    def __call__(self, page):
        alerts = "".join(page.get_by_role("alert").all_inner_texts())
        screen = re.sub(r"\d", "", page.title() + alerts)
        if screen in self.screens:
            return
        self.screens.add(screen)
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
        heights = page.locator("button:visible, .tick, .choice, [type=range]").evaluate_all(
            "targets => targets.map((each) => each.offsetHeight)"
        )
        assert min(heights, default=48) >= 48
        size = page.viewport_size
        page.set_viewport_size({"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.set_viewport_size(size)


@pytest.fixture
def at_first_excerpt(request, context, music_study):
    """A participant who has come as far as the first excerpt, their study, and their link."""
    folder, links = music_study(changes={"practice_trials": 0})
    with Server(folder) as server:
        user = getattr(request, "param", MouseUser)(context, server.url + links["L1"])
        user.consent()
        user.set_up()
        reach_first_excerpt(user)
        yield user, folder, server.url + links["L1"]


def reach_first_excerpt(user):
    user.sees("What you will rate")
    user.press("Continue")
    user.begin("The main part")
    user.sees("Excerpt 1 of 9")


def shown_ratings(user):
    return user.page.locator(".value").all_inner_texts()


def test_the_music_test_across_a_server_restart_and_into_the_report(context, music_study, tmp_path):
    folder, links = music_study(changes={"practice_trials": 1})
    given = np.random.default_rng(0).integers(0, 101, (3, 9, 6)).tolist()
    with Server(folder) as server:
        user = MouseUser(context, server.url + links["L1"], audit := Audit())
        user.consent()
        user.set_up()
        user.sees("What you will rate")
        user.press("Continue")
        user.begin("Practice")
        user.sees("Practice 1 of 1")
        user.listen()
        user.rate(VALUES)
        user.save()
        user.begin("The main part")
        for number, values in enumerate(given[0], start=1):
            user.sees(f"Excerpt {number} of 9")
            assert shown_ratings(user) == ["Not rated"] * 6
            user.listen()
            user.rate(values)
            if number == 4:
                server.kill()
            user.save()
            if number == 4:
                user.is_told("Your answers are kept")
                server.start()
        user.sees("Thank you")
        for name, trials in zip(("L2", "L3"), given[1:], strict=True):
            context.request.put(f"{server.url}{links[name]}/consent")
            for step, values in enumerate([VALUES, *trials]):
                answer = reply(dict(zip(COLUMNS, values, strict=True)))
                context.request.put(f"{server.url}{links[name]}/responses/{step}", data=answer)
    assert len(audit.screens) == 11
    assert len(user.played) == 4 + 1 + 1 + 9
    submitted = [rms(read_audio(path).samples[0]) for _, path in planned(folder, "L1")]
    gains = np.array(user.played[-9:])[:, 0] / submitted
    np.testing.assert_allclose(gains, gains[0], rtol=0.02)
    assert read_responses(folder)[COLUMNS].values.reshape(3, 9, 6).tolist() == given
    clarity_kit("listen", "export", folder, "--out", tmp_path / "ratings.csv")
    clarity_kit("ratings", "report", tmp_path / "ratings.csv", "--out", tmp_path / "report")
    assert "E014" in (tmp_path / "report" / "index.html").read_text(encoding="utf-8")


def test_the_sound_test_by_keyboard_alone_and_into_training(
    context, sounds, sounds_study, tmp_path
):
    folder, links = sounds_study(pictures=write_pictures(tmp_path / "pictures", LABELS))
    first, *others = (int(c["label"][-2:]) for c, _ in planned(folder, "P01", is_practice=True))
    choices = [0, 24, 7, 4, 20, 12]
    with Server(folder) as server:
        user = KeyboardUser(context, server.url + links["P01"], Audit())
        user.consent()
        user.set_up()
        user.begin("Learn the sounds")
        for truth, choice in [(first, others[0]), *((each, each) for each in (*others, first))]:
            user.sees("Learnt")
            user.listen()
            user.choose(choice)
            user.save()
            user.sees(f"{'Yes' if choice == truth else 'No'}, that was “Tone {truth:02}”")
            user.press("Continue")
        user.begin("The main part")
        for number, choice in enumerate(choices, start=1):
            user.sees(f"Sound {number} of 6")
            user.listen()
            user.page.keyboard.press("Space")
            user.choose(choice)
            widths = user.page.locator("img").evaluate_all("all => all.map((x) => x.naturalWidth)")
            assert widths == [320] * 25
            user.save()
        user.sees("Thank you")
    responses = read_responses(folder)
    assert list(responses["response"]) == [LABELS[choice] for choice in choices]
    assert set(responses["plays"]) == {1}
    clarity_kit("listen", "export", folder, "--out", tmp_path / "trials.csv")
    inputs = ("--sounds", sounds / "sounds", "--speech", sounds / "speech")
    options = ("--trials", tmp_path / "trials.csv", "--out", tmp_path / "model")
    clarity_kit("esr", "train", *inputs, *options, "--preset", "quick", "--jobs", 1)
    assert (tmp_path / "model" / "record.json").is_file()


def test_a_trial_needs_the_whole_excerpt_and_every_rating(at_first_excerpt):
    user, folder, _ = at_first_excerpt
    user.on_screen, heard_in_setup = Audit(), len(user.played)
    user.rate(VALUES[:5])
    assert len(user.played) == heard_in_setup == 5
    user.page.evaluate("window.speed = 0.001")
    user.press("Play")
    user.press("Stop")
    user.save()
    user.is_told("listen to the end")
    user.page.evaluate("window.speed = 50")
    user.listen()
    user.save()
    user.is_told("Please rate: Liking.")
    user.rate(VALUES)
    user.button("Save and continue").dblclick()
    user.sees("Excerpt 2 of 9")
    assert read_responses(folder)[[*COLUMNS, "plays"]].values.tolist() == [[*VALUES, 2]]


@pytest.mark.parametrize("at_first_excerpt", [KeyboardUser], indirect=True)
def test_sliders_by_keyboard_stay_in_view_and_by_touch_ignore_scrolling(at_first_excerpt):
    user, *_ = at_first_excerpt
    page = user.page
    page.set_viewport_size({"width": 768, "height": 600})
    box = page.get_by_role("slider").nth(2).bounding_box()
    x, y = box["x"] + box["width"] / 4, box["y"] + box["height"] / 2
    touch = page.context.new_cdp_session(page)
    for kind, rise in [("touchStart", 0), *(("touchMove", at) for at in range(10, 130, 10))]:
        points = [{"x": x, "y": y - rise}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("scrollY") > 0
    assert shown_ratings(user) == ["Not rated"] * 6
    page.get_by_role("slider").nth(2).tap()
    assert shown_ratings(user)[2] == "50"

    page.get_by_role("heading").focus()
    for slider, value in zip(page.get_by_role("slider").all(), VALUES, strict=True):
        user.set_slider(slider, value)
        box = slider.bounding_box()
        assert box["y"] + box["height"] <= page.locator(".actions").bounding_box()["y"]
        expect(slider).to_have_attribute("aria-valuetext", str(value))


def test_answers_outlast_a_reload_and_a_page_closed_while_offline(context, at_first_excerpt):
    user, folder, link = at_first_excerpt
    user.listen()
    user.rate(VALUES[:3])
    user.page.reload()
    reach_first_excerpt(user)
    assert shown_ratings(user) == ["0", "100", "50", *["Not rated"] * 3]
    assert user.played == []
    user.rate(VALUES)
    context.set_offline(True)
    user.save()
    user.is_told("cannot be reached")
    user.page.close()
    context.set_offline(False)
    returning = MouseUser(context, link)
    expect(returning.page.get_by_text("Welcome back. You have done 1 of 9.")).to_be_visible()
    returning.set_up()
    returning.sees("Excerpt 2 of 9")
    assert read_responses(folder)[COLUMNS].values.tolist() == [VALUES]


def test_a_second_tab_never_replaces_an_answer(context, at_first_excerpt):
    first, folder, link = at_first_excerpt
    second = MouseUser(context, link)
    second.set_up()
    reach_first_excerpt(second)
    for user, value in ((second, 20), (first, 80)):
        user.listen()
        user.rate([value] * 6)
    second.save()
    second.sees("Excerpt 2 of 9")
    first.on_screen = Audit()
    first.save()
    first.sees("Already answered")
    first.press("Continue")
    first.sees("Excerpt 2 of 9")
    assert read_responses(folder)[COLUMNS].to_dict("records") == [ratings(20)]


def test_after_a_break_or_a_long_pause_nothing_plays_until_the_checks_are_done(at_first_excerpt):
    user, *_ = at_first_excerpt
    user.on_screen = Audit()
    user.press("Take a break")
    user.sees("Taking a break")
    user.press("Carry on")
    user.on_screen = lambda page: None
    user.set_up()
    user.sees("Excerpt 1 of 9")
    user.page.evaluate("() => { const later = Date.now() + 3600_000; Date.now = () => later; }")
    user.press("Play")
    user.sees("Get ready")
    assert len(user.played) == 2 * 5


def test_the_output_has_the_tests_gain_and_ends_on_hiding_or_failure(browser, music_study):
    folder, links = music_study(changes={"practice_trials": 0, "playback_gain_db": -20})
    for _, path in planned(folder, "L1"):
        write_audio(path, np.full((2, 4 * RATE), 0.5), sample_rate=RATE)
    with Server(folder) as server, browser.new_context(bypass_csp=True) as context:
        user = MouseUser(context, server.url + links["L1"])
        user.consent()
        user.set_up()
        reach_first_excerpt(user)
        user.page.evaluate("window.speed = 0.01")
        user.press("Play")
        user.page.wait_for_function("Math.abs(outputPeak() - 0.05) < 0.0005")
        user.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        user.page.wait_for_function("outputPeak() === 0")
        expect(user.page.get_by_role("status")).to_have_text("Ready to play.")

        user.press("Play")
        user.page.evaluate("void Promise.reject(new Error('A fault'))")
        user.sees("Something went wrong")
        user.page.wait_for_function("meter.context.state === 'closed'")
        Audit()(user.page)
        user.press("Try again")
        reach_first_excerpt(user)


def test_the_headphone_check_names_each_fault_and_text_stays_text(context, music_study):
    markup = "<img src=x> & co"
    panel = {markup: flat_listener(markup, 25, 30)}
    folder, links = music_study(participants=panel, changes={"title": markup, "consent": [markup]})
    with Server(folder) as server:
        MouseUser(context, f"{server.url}/p/mistyped", Audit()).sees("Please use your own link")
        user = MouseUser(context, server.url + links[markup])
        user.press("Start")
        user.is_told("tick every box")
        expect(user.page.get_by_text(markup)).to_have_count(3)
        user.consent()
        user.get_ready()
        for left, right, advice, button in [
            ("Right ear", "Left ear", "wrong way round", "Try again"),
            ("Both ears", "Both ears", "mono audio", "Try again"),
            ("Left ear", "I heard nothing", "did not reach you", "only hear with my left ear"),
        ]:
            user.check_headphones(for_left=left, for_right=right)
            expect(user.page.get_by_text(advice)).to_be_visible()
            expect(user.page.get_by_role("button")).to_have_count(1 if button == "Try again" else 2)
            Audit()(user.page)
            user.press(button)
        user.sees("Set your volume")
        user.press("The volume is comfortable")
        user.is_told("listen to the end")
