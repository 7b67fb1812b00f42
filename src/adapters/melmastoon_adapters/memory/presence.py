class MemoryPresence:
    """The sockets of each project in this process, oldest first."""

    def __init__(self) -> None:
        self.sockets: dict[str, tuple[str, ...]] = {}

    def arrive(self, project_id: str, socket_id: str) -> None:
        self.sockets[project_id] = (*self.sockets.get(project_id, ()), socket_id)

    def leave(self, project_id: str, socket_id: str) -> None:
        if rest := tuple(each for each in self.sockets.pop(project_id, ()) if each != socket_id):
            self.sockets[project_id] = rest
