import pytest

from edge.core.classes import usual_role

HEALTHY = ("fasteners-normal", "Normal_Fastener", "railFastenerOK", "sleeper (good)", "02_rail_no_defects", "Good 2")
DEFECTS = ("fasteners-abnormal", "fastener not ok", "normal wear", "good rail, missing clip", "fasteners", "unsound")


@pytest.mark.parametrize("name", HEALTHY + DEFECTS)
def test_a_sound_part_is_healthy_and_any_other_word_makes_it_a_defect(name):
    assert usual_role(name) == ("healthy" if name in HEALTHY else "defect")
