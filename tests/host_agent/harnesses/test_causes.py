import pytest

from host_agent.harnesses.causes import cause_of


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        ("No API key found for the selected model.", "login_expired"),
        ("Rate limit reached for this API key", "quota"),
        ('Model "nope" not found. Use --list-models.', "unknown_model"),
        ("Connection error.", "model_unreachable"),
        ("529 Overloaded", "provider_fault"),
        ("API Error: 503 upstream connect error", "provider_fault"),
        ("500 could not check the API key", "provider_fault"),
        ("Internal error: Service Unavailable", "provider_fault"),
        ("504 request timed out", "provider_fault"),
        ("400 max_tokens: 512 is less than the thinking budget", "harness_failed"),
        ("Nothing to compact", "harness_failed"),
    ],
)
def test_a_providers_message_names_its_cause(complaint, cause):
    assert cause_of(complaint) == cause
