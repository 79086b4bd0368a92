"""Ends what a killed host has left waiting for the next one."""

from host_agent.system.processes import open_spawner


async def end_programs(data):
    """Every process of the host with this data folder, as a reboot would."""
    async with open_spawner(data, {}):
        pass
