from tests.e2e.conftest import chat, model, orcalink

__all__ = ["chat", "model", "orcalink"]
