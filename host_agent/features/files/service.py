"""Joins files to the host: a prompt's attachments, `/file`, and the tool that sends one."""

from functools import partial

from host_agent.api.files import FetchPath
from host_agent.features import Feature
from host_agent.features.files.attachments import Attachments
from host_agent.features.files.project_files import ProjectFiles
from host_agent.features.files.send_file import send_file_tool
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.store.transaction import Store
from host_agent.workstation.rights import Rights
from relay.files import Blobs


def files_feature(store: Store, rights: Rights, outgoing: OutgoingFiles, blobs: Blobs) -> Feature:
    files = ProjectFiles(store, rights, outgoing)
    return Feature(
        observe=partial(Attachments, blobs),
        serve=lambda table: table.lookup(FetchPath, files.fetch),
        tools=[send_file_tool(store, files)],
    )
