"""What a session keeps when its host starts again."""


async def test_a_session_keeps_its_mode(rig):
    async with rig.running():
        await rig.configure(mode="plan")
    async with rig.running(mode="full"):
        assert (await rig.turn("touch x")).problem.code == "command_read_only"


async def test_a_session_keeps_its_folder_when_its_project_is_pointed_elsewhere(rig):
    async with rig.running(mode="full"):
        await rig.turn("echo here > mark")
    (elsewhere := rig.root / "elsewhere").mkdir()
    async with rig.running(mode="full", projects={"shop": str(elsewhere)}):
        assert (await rig.turn("cat mark")).answer == "here\n"
        assert (await rig.turn("pwd", session="new")).answer == f"{elsewhere}\n"
