"""The gateway: turns chat into invokes, and journals into cards."""
