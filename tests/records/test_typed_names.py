from scheduler.orchard.naming import key_of, tidy_name


def test_a_typed_name_loses_its_controls_as_one_in_a_table_does():
    assert tidy_name("North\x1b\0\u202e end\udcff", "block") == "North end?"
    assert key_of("Old\x07Oak") == key_of("old oak")
