import base64

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

from clarity_kit.report import (
    Facts,
    Link,
    Note,
    Page,
    Section,
    Tab,
    Table,
    Text,
    plot,
    series_style,
    write_page,
)

MARKUP = '"><blink>$x^$</blink>'


def written(folder, *blocks, title="Title"):
    page = Page(title, [Tab(title, [Section(title, blocks)])])
    return BeautifulSoup(write_page(folder / "index.html", page).read_text(), "html.parser")


def test_text_stays_text_in_every_block(tmp_path):
    figure = plot(lambda figure: figure.suptitle(MARKUP), MARKUP)
    table = Table(pd.DataFrame({MARKUP: [MARKUP, Link(MARKUP, "javascript:run()")]}), MARKUP)
    blocks = [Text(MARKUP), Note(MARKUP), Link(MARKUP, MARKUP), Facts({MARKUP: MARKUP})]
    page = written(tmp_path, *blocks, figure, table, title=MARKUP)
    assert page.blink is None
    assert page.h1.text == page.dd.text == page.td.text == page.img["alt"] == MARKUP
    assert not any(":" in link["href"] for link in page("a"))
    assert b"&lt;blink&gt;$x^$" in base64.b64decode(figure.data_url.partition(",")[2])


def test_a_table_is_rounded_on_the_page_and_whole_in_its_csv(tmp_path):
    frame = pd.DataFrame(
        {"name": [Link("=a", "a.html")], "x": -1e-5, "share": 0.1234, "ok": True, "gap": np.nan}
    )
    table = Table(frame, formats={"share": ".0%"}, csv_name="t.csv", csv_labels={"made": "up"})
    assert [cell.text for cell in written(tmp_path, table)("td")] == [
        "=a",
        "0.000",
        "12%",
        "yes",
        "",
    ]
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=a,-1e-05,0.1234,True,,up"


def test_a_figure_is_the_same_every_time():
    first, second = (plot(lambda figure: figure.subplots().plot([1, 2]), "") for _ in range(2))
    assert first == second


def test_many_series_differ_by_more_than_colour():
    styles = [series_style(position) for position in range(25)]
    assert len({(style["color"], style["marker"]) for style in styles}) == 25
    assert len({style["marker"] for style in styles[:7]}) == 7


def test_tabs_switch_and_tables_sort_with_gaps_last(tmp_path, browser):
    table = Table(pd.DataFrame({"x": [10, np.nan, -2, 9]}), formats={"x": ".0f"})
    tabs = [Tab("One", [Section("First", [])]), Tab("Two", [Section("Second", [table])])]
    page = browser.new_page()
    page.goto(write_page(tmp_path / "index.html", Page("Title", tabs)).as_uri())
    assert not page.locator("table").is_visible()
    page.get_by_role("link", name="Two").click()
    for expected in (["-2", "9", "10", ""], ["10", "9", "-2", ""]):
        page.get_by_role("button", name="x").click()
        assert page.locator("td").all_inner_texts() == expected
