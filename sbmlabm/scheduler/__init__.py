"""The population: who fires next, what a firing does, and what is recorded. All but `build` and `verify` is native."""
