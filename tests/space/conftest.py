from engine.conftest import compiled, engine  # noqa: F401
