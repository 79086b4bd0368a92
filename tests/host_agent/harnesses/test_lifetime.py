from pathlib import Path

from host_agent.harnesses.lifetime import terminal_command


def test_a_terminal_command_can_be_pasted_into_a_shell(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    command = terminal_command(Path("/my shop"), "~/bin/claude", "--resume", "1")
    assert command == "cd '/my shop' && /home/ada/bin/claude --resume 1"
