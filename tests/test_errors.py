from sbmlabm.errors import suggestion

MANY = [*(f"a{index}" for index in range(50)), "total_cytosolic_calcium", "zinc"]


def test_a_near_spelling_is_offered_in_any_case():
    assert suggestion("ZINK", MANY) == " Did you mean 'zinc'?"


def test_a_few_names_are_listed_whole():
    assert suggestion("x", ["b", "a"]) == " Known: a, b."
    assert suggestion("x", []) == ""


def test_of_many_names_the_nearest_come_first():
    assert suggestion("Ca", MANY[::-1][:2] + [f"b{i}" for i in range(20)]).startswith(
        " The nearest of the 22 known: total_cytosolic_calcium, "
    )
    assert suggestion("calcium", MANY).startswith(" The nearest of the 52 known: total_cytosolic_calcium, ")
