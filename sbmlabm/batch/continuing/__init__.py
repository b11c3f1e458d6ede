"""Jobs that go on from the ends of an earlier result's runs."""
