import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from clarity_kit import InputError
from clarity_kit.ratings.columns import Reading
from clarity_kit.ratings.fit import fit_file
from clarity_kit.ratings.panel import read_panel

FEATURES = ("SpecCentroid", "Loud", "Harshness")
RATINGS = [
    "audio_quality_overall",
    "clarity",
    "harshness",
    "distortion",
    "frequency_balance",
    "preference",
]


def read(path, reading=None, **options):
    return read_panel(path, reading, features=FEATURES, **options).frame.reset_index(drop=True)


def test_files_as_people_save_them_read_alike(panel, panel_file, saved, tmp_path):
    panel.to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    titled = saved(panel, "titled.tsv", sep="\t")
    titled.write_text("Listening test\n\n" + titled.read_text().replace("\n", "\n\n", 3))
    for path in (tmp_path / "book.xlsx", titled, saved(panel, sep=";", decimal=",")):
        assert_frame_equal(read(path), read(panel_file))


def test_blank_and_unlabelled_rows_are_counted(panel, saved):
    panel = panel.astype(object)
    panel.loc[:1, "audio_quality_overall"], panel.loc[2, "Team"] = ["NA", ""], ""
    assert read_panel(saved(panel)).notes == [
        "Rows left out for having no listener or no system: 1.",
        "Rows with no quality rating: 2 of 287.",
    ]


def test_the_rating_and_the_feature_named_harshness_stay_apart(panel, saved):
    both = read(saved(panel))
    assert_allclose(both[["harshness", "Harshness"]], panel[["harshness", "Harshness"]] / [100, 1])
    assert "harshness" not in read(saved(panel.drop(columns="harshness")))
    assert "Harshness" not in read(saved(panel.drop(columns="Harshness")))
    titled = panel.iloc[:, :10].rename(columns=str.capitalize)
    assert_allclose(read(saved(titled.assign(Specialist="no"))).harshness, both.harshness)


def test_severity_is_merged_whatever_its_case(panel, saved):
    spellings = ["mild", "Mild. ", "ＭＩＬＤ", "No impairment", "moderately-severe", "Severe"]
    numbers = pd.factorize(panel.participant_id)[0]
    frame = read(saved(panel.assign(Severity=np.array(spellings)[numbers % 6])))
    assert frame.groupby("severity").listener.nunique().to_dict() == {
        "Mild": 8,
        "Moderately severe": 4,
    }
    other = read(saved(panel.assign(Severity=np.where(numbers % 2, "Normal", "Severe"))))
    assert set(other.severity) == {"Normal", "Severe"}


def test_numeric_identifiers_are_labels(panel, saved):
    path = saved(panel.assign(Team=pd.factorize(panel.Team)[0] + 8))
    terms = fit_file("quality ~ Team", path).coefficients.index
    assert list(terms) == ["(Intercept)", "Team9", "Team10", "Team11"]


def test_frequency_balance_is_folded_exactly_unless_as_published(panel, saved):
    path = saved(
        panel.head(5).assign(frequency_balance=[0, 25, 50, 75, 100], clarity=[20, 30, 40, 50, 60])
    )
    frame, published = read(path), read(path, Reading(as_published=True))
    assert list(frame.frequency_balance) == [0, np.sin(np.pi / 4), 1, np.sin(np.pi / 4), 0]
    assert 0 < published.frequency_balance[4] < 1e-15
    assert list(frame.clarity) == [0.2, 0.3, 0.4, 0.5, 0.6]
    assert list(published.clarity) == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(("low", "high"), [(0, 1), (1, 5), (-50, 50), (0, 1000)])
def test_another_scale_is_refused_until_it_is_named(panel, panel_file, saved, low, high):
    panel[RATINGS] = low + panel[RATINGS] * (high - low) / 100
    with pytest.raises(InputError, match="--scale LOW HIGH"):
        read(saved(panel))
    assert_frame_equal(read(saved(panel), Reading(scale=(low, high))), read(panel_file))


def test_other_column_names_are_mapped(panel, panel_file, saved):
    path = saved(panel.rename(columns={"Team": "Condition"}))
    with pytest.raises(InputError, match="--column system=NAME"):
        read(path)
    assert_frame_equal(read(path, Reading({"system": "condition"})), read(panel_file))
    with pytest.raises(InputError, match="Did you mean 'system'"):
        Reading({"systems": "Condition"})


def test_every_missing_column_is_named_at_once(panel, saved):
    with pytest.raises(InputError, match="--column listener=NAME --column system=NAME"):
        read(saved(panel.drop(columns=["participant_id", "Team"])))


def test_a_fit_says_how_its_columns_were_prepared(panel, saved):
    grades = np.array(["Mild", "No impairment", "Severe"])[pd.factorize(panel.Severity)[0]]
    path = saved(panel.assign(Severity=grades))
    formula = "quality ~ clarity + frequency_balance + Loud + Severity"
    assert fit_file(formula, path, Reading(exclude="system_a")).notes == [
        "Excluded: system_a.",
        "Rescaled so that 0 to 100 becomes 0 to 1: audio_quality_overall, clarity.",
        "Rescaled so that 0 to 100 becomes 0 at either end and 1 in the middle: frequency_balance.",
        "In Severity, counted as Mild as in CAD1: No impairment.",
        "In Severity, counted as Moderately severe as in CAD1: Severe.",
    ]


def test_a_role_that_the_file_lacks_says_how_to_name_it(panel, saved):
    with pytest.raises(InputError, match="--column system=NAME"):
        fit_file("quality ~ system", saved(panel.rename(columns={"Team": "Programme"})))


def test_choices_that_leave_nothing_to_read_are_refused(panel, panel_file):
    with pytest.raises(InputError, match="no system left"):
        read_panel(panel_file, Reading(exclude=list(panel.Team.unique())))
    for scale in (7, (7, 1), (0, 1, 2), (0, np.inf)):
        with pytest.raises(InputError, match="both ends"):
            Reading(scale=scale)


def test_rows_pasted_twice_are_counted(panel, saved):
    [note] = read_panel(saved(pd.concat([panel, panel[:30]]))).notes
    assert "repeat a listener, song and system: 30" in note


def test_a_mistyped_system_is_pointed_out(panel, saved):
    panel.loc[0, "Team"] = "sytsem_a"
    [note] = read_panel(saved(panel)).notes
    assert "very few ratings: 'sytsem_a'" in note


def test_an_empty_column_is_named(panel, saved):
    with pytest.raises(InputError, match="'Team' is empty"):
        read_panel(saved(panel.assign(Team="")))


def test_slips_are_refused_with_their_place(panel, saved):
    panel = panel.astype(object)
    panel.loc[3, "Loud"], panel.loc[5, "Severity"] = "-1o.5", "Moderate"
    with pytest.raises(InputError, match=r"line 5: '-1o\.5' in the column 'Loud'"):
        fit_file("quality ~ Loud", saved(panel))
    with pytest.raises(InputError, match="'simulated_listener_1' has more than one severity"):
        read_panel(saved(panel))
    panel.loc[5, "Severity"] = "Modrate"
    with pytest.raises(InputError, match=r"line 7: the severity 'Modrate' .* mean 'Moderate'"):
        fit_file("quality ~ Severity", saved(panel))


@pytest.mark.parametrize(
    ("name", "flag", "simulated"),
    [("a.csv", False, False), ("a.csv", "yes", True), ("Simulated.csv", 0, True)],
)
def test_simulated_data_is_recognised(panel, saved, name, flag, simulated):
    assert read_panel(saved(panel.assign(simulated=flag), name)).simulated == simulated


def test_results_join_on_the_listener_whose_audio_was_heard(panel, panel_file, saved, tmp_path):
    panel = panel.assign(song=panel.Song, listener="L" + panel.participant_id)
    for system, rows in panel.sample(frac=1, random_state=0).groupby("Team"):
        saved(rows[["song", "listener", "remix_score"]], f"results/{system}/scores.csv")
        saved(rows[["song", "listener", *FEATURES]], f"results/{system}/features.csv")
    bare = panel.iloc[:, :10]
    joined = read(saved(bare.assign(audio_listener=panel.listener)), results=tmp_path / "results")
    assert_frame_equal(joined[["haaqi", *FEATURES]], read(panel_file)[["haaqi", *FEATURES]])
    with pytest.raises(InputError, match="no score for any song and listener"):
        read(saved(bare), results=tmp_path / "results")
    with pytest.raises(InputError, match=r"no \*/scores\.csv"):
        read(saved(bare), results=tmp_path)


def test_results_join_in_any_letter_case_and_name_what_they_lack(panel, saved, tmp_path):
    scores = panel.assign(song=panel.Song.str.upper(), listener=panel.participant_id.str.title())
    for system in ("system_a", "System_B", "SYSTEM_C"):
        saved(scores[scores.Team == system.lower()].iloc[:, 10:], f"results/{system}/scores.csv")
    joined = read_panel(saved(panel.iloc[:, :10]), results=tmp_path / "results")
    assert_allclose(joined.frame.haaqi, panel.remix_score.where(panel.Team != "system_d"))
    assert joined.notes[-1].endswith("no HAAQI or features: system_d.")


def test_results_join_on_numbers_written_with_a_point(panel, saved, tmp_path):
    panel = panel.assign(participant_id=pd.factorize(panel.participant_id)[0]).query(
        "Team < 'system_b'"
    )
    scores = panel.assign(song=panel.Song, listener=panel.participant_id * 1.0).iloc[:, 10:]
    saved(scores, "results/system_a/scores.csv")
    ratings = saved(panel.iloc[:, :10])
    assert_allclose(read(ratings, results=tmp_path / "results").haaqi, panel.remix_score)
    saved(scores.assign(song=""), "results/system_a/scores.csv")
    with pytest.raises(InputError, match="line 2: a song or listener is blank"):
        read(ratings, results=tmp_path / "results")


def test_audiograms_decide_severity(panel, saved):
    ears = pd.DataFrame(
        {"listener": "Simulated_Listener_1", "ear": ["left", "right"], "1000": [90, 49]}
    )
    audiograms = saved(ears, "ears.csv")
    joined = read_panel(saved(panel), listeners=audiograms)
    assert joined.frame.severity.iloc[0] == "Moderate"
    assert "1 of 12. For 1 it differs" in joined.notes[0]
    with pytest.raises(InputError, match="no listener 'simulated_listener_2'"):
        read_panel(saved(panel.drop(columns="Severity")), listeners=audiograms)
    with pytest.raises(InputError, match="no listener 'simulated_listener_1'"):
        read_panel(saved(panel), listeners=saved(ears.assign(listener="stranger"), "ears.csv"))
