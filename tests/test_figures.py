import warnings

import pytest

from primacy.reports.figures import panels, render


def labelled(name):
    with panels() as (figure, (axes,)):
        axes.bar([name, "b"], [1, 2], label=name)
        axes.set_title(name, fontweight="bold")
        axes.legend()
    return figure


@pytest.mark.parametrize("name", ["田中さくら", "김민수", "左边", "Иван"])
def test_names_in_other_scripts_have_their_glyphs(name, caplog):
    figure = labelled(name)
    assert render(figure, "png").startswith(b"\x89PNG")
    assert render(figure, "pdf").startswith(b"%PDF")
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each box that it draws.
        figure.draw_without_rendering()
    assert not caplog.records


def test_a_character_that_no_font_has_is_named_once(caplog):
    render(labelled("\U00018b00"), "png")
    assert len(caplog.records) == 1
    assert "No installed font has \U00018b00" in caplog.text
