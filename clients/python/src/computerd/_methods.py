"""A function for each method, blocking and asynchronous. Generated from the method table by `npm run docs`."""

from collections.abc import AsyncGenerator, Callable, Generator
from typing import Unpack, cast

from . import types as t
from ._base import AsyncCaller, AsyncGroup, AsyncUpload, Caller, Group, Method, Upload

_COMPUTER_OPEN = Method("computer.open")
_COMPUTER_ASSIGN = Method("computer.assign", mutates=True)
_COMPUTER_REBIND = Method("computer.rebind", mutates=True)
_COMPUTER_GET = Method("computer.get")
_COMPUTER_LIST = Method("computer.list", of_user=False)
_COMPUTER_HIBERNATE = Method("computer.hibernate", mutates=True)
_COMPUTER_DESTROY = Method("computer.destroy", mutates=True)
_DESKTOP_CLOSE = Method("desktop.close", mutates=True)
_COMPUTER_DOCTOR = Method("computer.doctor")
_SCREEN_CAPTURE = Method("screen.capture")
_SCREEN_WATCH = Method("screen.watch", endless=True, window=2, pinned_by=("backendGeneration", "displayId",))
_SCREEN_POINTER = Method("screen.pointer", endless=True)
_SCREEN_THUMBNAIL = Method("screen.thumbnail")
_INPUT_ACT = Method("input.act", mutates=True)
_INPUT_POINTER = Method("input.pointer")
_INPUT_FIELD = Method("input.field")
_WINDOW_LIST = Method("window.list")
_WINDOW_FOCUS = Method("window.focus", mutates=True)
_CLIPBOARD_READ = Method("clipboard.read")
_CLIPBOARD_WATCH = Method("clipboard.watch", endless=True)
_CLIPBOARD_WRITE = Method("clipboard.write", mutates=True)
_DESKTOP_SNAPSHOT = Method("desktop.snapshot")
_DESKTOP_PERFORM = Method("desktop.perform", mutates=True)
_BROWSER_PERFORM = Method("browser.perform", mutates=True)
_BROWSER_DEVTOOLS = Method("browser.devtools", mutates=True, endless=True)
_BROWSER_CONFIGURE = Method("browser.configure", mutates=True)
_BROWSER_CLEAR_LOGINS = Method("browser.clearLogins", mutates=True)
_EXEC_RUN = Method("exec.run", mutates=True)
_PROCESS_LAUNCH = Method("process.launch", mutates=True)
_PROCESS_INSPECT = Method("process.inspect")
_PROCESS_WAIT = Method("process.wait")
_PROCESS_LIST = Method("process.list")
_PROCESS_STOP = Method("process.stop", mutates=True)
_TERMINAL_OPEN = Method("terminal.open", mutates=True)
_TERMINAL_WRITE = Method("terminal.write", mutates=True)
_TERMINAL_READ = Method("terminal.read")
_TERMINAL_ATTACH = Method("terminal.attach", mutates=True, endless=True, window=16)
_TERMINAL_RESIZE = Method("terminal.resize")
_TERMINAL_LIST = Method("terminal.list")
_TERMINAL_CLOSE = Method("terminal.close", mutates=True)
_FILE_READ = Method("file.read")
_FILE_WRITE = Method("file.write", mutates=True)
_FILE_EDIT = Method("file.edit", mutates=True)
_FILE_LIST = Method("file.list")
_PORT_OPEN = Method("port.open", mutates=True, endless=True, window=16)
_NETWORK_CONFIGURE = Method("network.configure", mutates=True, nullable=("allow",))
_NETWORK_LOG = Method("network.log")
_SECRET_SET = Method("secret.set", mutates=True)
_SECRET_LIST = Method("secret.list")
_SECRET_DELETE = Method("secret.delete", mutates=True)
_PREVIEW_OPEN = Method("preview.open", mutates=True)
_PREVIEW_LIST = Method("preview.list")
_PREVIEW_REVOKE = Method("preview.revoke", mutates=True)
_CONTROL_ACQUIRE = Method("control.acquire", mutates=True)
_CONTROL_RENEW = Method("control.renew")
_CONTROL_RELEASE = Method("control.release", mutates=True)
_CONTROL_REQUEST = Method("control.request")
_CONTROL_AWAIT_REQUEST = Method("control.awaitRequest")
_CONTROL_WITHDRAW_REQUEST = Method("control.withdrawRequest")
_VIEWER_OPEN = Method("viewer.open", mutates=True)
_VIEWER_RENEW = Method("viewer.renew", mutates=True)
_VIEWER_REVOKE = Method("viewer.revoke", mutates=True)
_PRESENCE_CONNECT = Method("presence.connect", mutates=True)
_PRESENCE_WATCH = Method("presence.watch", endless=True)
_TIMELINE_LIST = Method("timeline.list")
_TIMELINE_FRAME = Method("timeline.frame")
_TIMELINE_DELETE = Method("timeline.delete", mutates=True)
_WORKSPACE_READ = Method("workspace.read")
_WORKSPACE_STAT = Method("workspace.stat")
_WORKSPACE_LIST = Method("workspace.list")
_WORKSPACE_HISTORY = Method("workspace.history")
_WORKSPACE_CHANGES = Method("workspace.changes")
_WORKSPACE_WRITE = Method("workspace.write", mutates=True, nullable=("expectedGenerationId",))
_WORKSPACE_WRITE_MANY = Method("workspace.writeMany", mutates=True)
_WORKSPACE_DELETE = Method("workspace.delete", mutates=True, nullable=("expectedGenerationId",))
_WORKSPACE_RESTORE = Method("workspace.restore", mutates=True)
_WORKSPACE_CONFLICTS = Method("workspace.conflicts")
_WORKSPACE_RESOLVE = Method("workspace.resolve", mutates=True, nullable=("expectedGenerationId",))
_WORKSPACE_ROOTS = Method("workspace.roots")
_SYNC_RECONCILE = Method("sync.reconcile")
_SYNC_SIGNAL = Method("sync.signal")
_RUN_START = Method("run.start", mutates=True)
_RUN_FINISH = Method("run.finish", mutates=True)
_RUN_DIFF = Method("run.diff")
_RUN_RECEIPT = Method("run.receipt")
_RUN_LIST = Method("run.list")
_RUN_PRUNE = Method("run.prune", mutates=True)
_CHECKPOINT_CREATE = Method("checkpoint.create", mutates=True)
_CHECKPOINT_LIST = Method("checkpoint.list")
_CHECKPOINT_RESTORE = Method("checkpoint.restore", mutates=True)
_CHECKPOINT_DELETE = Method("checkpoint.delete", mutates=True)
_COMPUTER_REPROVISION = Method("computer.reprovision", mutates=True)
_FORK_START = Method("fork.start", mutates=True)
_FORK_LIST = Method("fork.list")
_FORK_KEY = Method("fork.key")
_FORK_CHALLENGE = Method("fork.challenge")
_FORK_CHECK = Method("fork.check", mutates=True)
_FORK_DIFF = Method("fork.diff")
_FORK_REVIEW = Method("fork.review", mutates=True)
_FORK_COMPARE = Method("fork.compare")
_FORK_KEEP = Method("fork.keep", mutates=True)
_FORK_DISCARD = Method("fork.discard", mutates=True)
_STORE_VERIFY = Method("store.verify", of_user=False)
_STORE_COLLECT = Method("store.collect")
_TOKEN_CREATE = Method("token.create", of_user=False, mutates=True)
_TOKEN_LIST = Method("token.list", of_user=False)
_TOKEN_REVOKE = Method("token.revoke", of_user=False, mutates=True)
_EVENTS_WATCH = Method("events.watch", of_user=False, endless=True, window=64, resumes_by=("cursor",), hidden_type="heartbeat")
_WEBHOOK_CREATE = Method("webhook.create", of_user=False, mutates=True)
_WEBHOOK_LIST = Method("webhook.list", of_user=False)
_WEBHOOK_DELETE = Method("webhook.delete", of_user=False, mutates=True)
_USAGE_GET = Method("usage.get", of_user=False)
_DAEMON_STATUS = Method("daemon.status", of_user=False)
_DAEMON_DRAIN = Method("daemon.drain", of_user=False, mutates=True)
_DAEMON_RESUME = Method("daemon.resume", of_user=False, mutates=True)
_AUDIT_LIST = Method("audit.list", of_user=False)


class ComputerGroup(Group):
    def open(self, **params: Unpack[t.ComputerOpenParams]) -> t.ComputerOpenResult:
        """Provision or wake the User's Computer, with the Bot's directory and, if there is room for one, its desktop."""
        return cast("t.ComputerOpenResult", self._caller.call(_COMPUTER_OPEN, params))

    def assign(self, **params: Unpack[t.ComputerAssignParams]) -> t.ComputerAssignResult:
        """Give the User a provider and a recipe. The Computer is synced and stopped, or moved with its files to another provider; older handles go stale."""
        return cast("t.ComputerAssignResult", self._caller.call(_COMPUTER_ASSIGN, params))

    def rebind(self, **params: Unpack[t.ComputerRebindParams]) -> t.ComputerRebindResult:
        """Replace the container and void all work in flight. Volumes and durable files stay."""
        return cast("t.ComputerRebindResult", self._caller.call(_COMPUTER_REBIND, params))

    def get(self, **params: Unpack[t.ComputerGetParams]) -> t.ComputerGetResult:
        """Describe the User's Computer. Never wakes it."""
        return cast("t.ComputerGetResult", self._caller.call(_COMPUTER_GET, params))

    def list(self, **params: Unpack[t.ComputerListParams]) -> t.ComputerListResult:
        """Describe the Computers, a page at a time. Wakes none."""
        return cast("t.ComputerListResult", self._caller.call(_COMPUTER_LIST, params))

    def hibernate(self, **params: Unpack[t.ComputerHibernateParams]) -> t.ComputerHibernateResult:
        """End processes, sync, make a checkpoint, and remove the container. Volumes stay, and any use wakes the Computer."""
        return cast("t.ComputerHibernateResult", self._caller.call(_COMPUTER_HIBERNATE, params))

    def destroy(self, **params: Unpack[t.ComputerDestroyParams]) -> t.ComputerDestroyResult:
        """Sync, make a checkpoint, and remove the container and its volumes. The next Computer has only the durable files."""
        return cast("t.ComputerDestroyResult", self._caller.call(_COMPUTER_DESTROY, params))

    def doctor(self, **params: Unpack[t.ComputerDoctorParams]) -> t.ComputerDoctorResult:
        """Check the User's Computer. It only reads: it wakes and starts nothing, and works during a takeover."""
        return cast("t.ComputerDoctorResult", self._caller.call(_COMPUTER_DOCTOR, params))

    def reprovision(self, **params: Unpack[t.ComputerReprovisionParams]) -> t.ComputerReprovisionResult:
        """Build a new backend from the recipe, carry the files over, and switch to it. If that fails, the old one goes on."""
        return cast("t.ComputerReprovisionResult", self._caller.call(_COMPUTER_REPROVISION, params))


class DesktopGroup(Group):
    def close(self, **params: Unpack[t.DesktopCloseParams]) -> t.DesktopCloseResult:
        """Stop the Bot's display and its windows, which frees a place for another Bot. Never wakes the Computer."""
        return cast("t.DesktopCloseResult", self._caller.call(_DESKTOP_CLOSE, params))

    def snapshot(self, **params: Unpack[t.DesktopSnapshotParams]) -> t.DesktopSnapshotResult:
        """Read a window's accessibility tree as text. Like a capture, it counts as a look at the screen."""
        return cast("t.DesktopSnapshotResult", self._caller.call(_DESKTOP_SNAPSHOT, params))

    def perform(self, **params: Unpack[t.DesktopPerformParams]) -> t.DesktopPerformResult:
        """Act on an element of a window, and read the window that then has the focus."""
        return cast("t.DesktopPerformResult", self._caller.call(_DESKTOP_PERFORM, params))


class ScreenGroup(Group):
    def capture(self, **params: Unpack[t.ScreenCaptureParams]) -> t.ScreenCaptureResult:
        """Capture the Bot's desktop. The image is never older than the call."""
        return cast("t.ScreenCaptureResult", self._caller.call(_SCREEN_CAPTURE, params))

    def watch(self, **params: Unpack[t.ScreenWatchParams]) -> Generator[t.ScreenWatchItem, None, None]:
        """Stream the Bot's desktop: a key frame, then the rectangles that change, until cancelled or invalidated."""
        return cast("Generator[t.ScreenWatchItem, None, None]", self._caller.stream(_SCREEN_WATCH, params))

    def pointer(self, **params: Unpack[t.ScreenPointerParams]) -> Generator[t.ScreenPointerItem, None, None]:
        """Stream the pointer, which no frame shows: where it is and how it looks, as either changes."""
        return cast("Generator[t.ScreenPointerItem, None, None]", self._caller.stream(_SCREEN_POINTER, params))

    def thumbnail(self, **params: Unpack[t.ScreenThumbnailParams]) -> t.ScreenThumbnailResult:
        """A small JPEG of the Bot's desktop, if that is running. It wakes nothing, keeps nothing awake, and moves no revision."""
        return cast("t.ScreenThumbnailResult", self._caller.call(_SCREEN_THUMBNAIL, params))


class InputGroup(Group):
    def act(self, **params: Unpack[t.InputActParams]) -> t.InputActResult:
        """Move, click, scroll and type. The batch is validated whole, runs in order and stops at a failure."""
        return cast("t.InputActResult", self._caller.call(_INPUT_ACT, params))

    def pointer(self, **params: Unpack[t.InputPointerParams]) -> t.InputPointerResult:
        """Report where the pointer is."""
        return cast("t.InputPointerResult", self._caller.call(_INPUT_POINTER, params))

    def field(self, **params: Unpack[t.InputFieldParams]) -> t.InputFieldResult:
        """Report where the text field with the focus is, if its page or application tells."""
        return cast("t.InputFieldResult", self._caller.call(_INPUT_FIELD, params))


class WindowGroup(Group):
    def list(self, **params: Unpack[t.WindowListParams]) -> t.WindowListResult:
        """List the windows on the Bot's desktop, from the top down."""
        return cast("t.WindowListResult", self._caller.call(_WINDOW_LIST, params))

    def focus(self, **params: Unpack[t.WindowFocusParams]) -> t.WindowFocusResult:
        """Raise a window, give it the focus, and make it the Bot's target."""
        return cast("t.WindowFocusResult", self._caller.call(_WINDOW_FOCUS, params))


class ClipboardGroup(Group):
    def read(self, **params: Unpack[t.ClipboardReadParams]) -> t.ClipboardReadResult:
        """Read the text on the desktop's clipboard. It is empty if the clipboard holds none."""
        return cast("t.ClipboardReadResult", self._caller.call(_CLIPBOARD_READ, params))

    def watch(self, **params: Unpack[t.ClipboardWatchParams]) -> Generator[t.ClipboardWatchItem, None, None]:
        """Stream the clipboard's text: as it is now, and whenever an application has copied something."""
        return cast("Generator[t.ClipboardWatchItem, None, None]", self._caller.stream(_CLIPBOARD_WATCH, params))

    def write(self, **params: Unpack[t.ClipboardWriteParams]) -> t.ClipboardWriteResult:
        """Put text on the desktop's clipboard."""
        return cast("t.ClipboardWriteResult", self._caller.call(_CLIPBOARD_WRITE, params))


class BrowserGroup(Group):
    def perform(self, **params: Unpack[t.BrowserPerformParams]) -> t.BrowserPerformResult:
        """Act in the current tab of the Chromium on the Bot's desktop, which starts on first use."""
        return cast("t.BrowserPerformResult", self._caller.call(_BROWSER_PERFORM, params))

    def devtools(self, *, upload: Upload | None = None, **params: Unpack[t.BrowserDevtoolsParams]) -> Generator[t.BrowserDevtoolsItem, None, None]:
        """Speak the DevTools protocol, each message ended by a NUL. The first item is empty. `/v1/devtools` uses this."""
        return cast("Generator[t.BrowserDevtoolsItem, None, None]", self._caller.stream(_BROWSER_DEVTOOLS, params, upload=upload))

    def configure(self, **params: Unpack[t.BrowserConfigureParams]) -> t.BrowserConfigureResult:
        """Let the Bot share the User's logins, or keep its own. A change closes its browser."""
        return cast("t.BrowserConfigureResult", self._caller.call(_BROWSER_CONFIGURE, params))

    def clear_logins(self, **params: Unpack[t.BrowserClearLoginsParams]) -> t.BrowserClearLoginsResult:
        """Forget the User's shared logins, or the Bot's if it keeps its own. The browsers that had them are closed."""
        return cast("t.BrowserClearLoginsResult", self._caller.call(_BROWSER_CLEAR_LOGINS, params))


class ExecGroup(Group):
    def run(self, *, on_item: Callable[[t.ExecRunItem], object] | None = None, **params: Unpack[t.ExecRunParams]) -> t.ExecRunResult:
        """Run a Bash command, or an executable with arguments, on the Bot's display."""
        return cast("t.ExecRunResult", self._caller.call(_EXEC_RUN, params, on_item=on_item))


class ProcessGroup(Group):
    def launch(self, **params: Unpack[t.ProcessLaunchParams]) -> t.ProcessLaunchResult:
        """Start a Bash command in the background. An id that is still running is a `conflict`."""
        return cast("t.ProcessLaunchResult", self._caller.call(_PROCESS_LAUNCH, params))

    def inspect(self, **params: Unpack[t.ProcessInspectParams]) -> t.ProcessInspectResult:
        """Report a background process, with the end of its log. For a running one that is use, and resumes a paused Computer."""
        return cast("t.ProcessInspectResult", self._caller.call(_PROCESS_INSPECT, params))

    def wait(self, **params: Unpack[t.ProcessWaitParams]) -> t.ProcessWaitResult:
        """Wait until a background process exits or prints a pattern, and then report it. Never starts the Computer."""
        return cast("t.ProcessWaitResult", self._caller.call(_PROCESS_WAIT, params))

    def list(self, **params: Unpack[t.ProcessListParams]) -> t.ProcessListResult:
        """List the Bot's background processes, oldest first. Never wakes the Computer."""
        return cast("t.ProcessListResult", self._caller.call(_PROCESS_LIST, params))

    def stop(self, **params: Unpack[t.ProcessStopParams]) -> t.ProcessStopResult:
        """End a background process and all that it started. Never starts the Computer."""
        return cast("t.ProcessStopResult", self._caller.call(_PROCESS_STOP, params))


class TerminalGroup(Group):
    def open(self, **params: Unpack[t.TerminalOpenParams]) -> t.TerminalOpenResult:
        """Start a shell, or a Bash command, on a terminal. An id that is still running is a `conflict`."""
        return cast("t.TerminalOpenResult", self._caller.call(_TERMINAL_OPEN, params))

    def write(self, **params: Unpack[t.TerminalWriteParams]) -> t.TerminalWriteResult:
        """Type into a terminal, and read it once its output has settled."""
        return cast("t.TerminalWriteResult", self._caller.call(_TERMINAL_WRITE, params))

    def read(self, **params: Unpack[t.TerminalReadParams]) -> t.TerminalReadResult:
        """Read a terminal's screen as text."""
        return cast("t.TerminalReadResult", self._caller.call(_TERMINAL_READ, params))

    def attach(self, *, upload: Upload | None = None, **params: Unpack[t.TerminalAttachParams]) -> Generator[t.TerminalAttachItem, None, None]:
        """Stream a terminal's bytes, beginning with those that draw its present screen. Ends when its program exits."""
        return cast("Generator[t.TerminalAttachItem, None, None]", self._caller.stream(_TERMINAL_ATTACH, params, upload=upload))

    def resize(self, **params: Unpack[t.TerminalResizeParams]) -> t.TerminalResizeResult:
        """Change a terminal's size."""
        return cast("t.TerminalResizeResult", self._caller.call(_TERMINAL_RESIZE, params))

    def list(self, **params: Unpack[t.TerminalListParams]) -> t.TerminalListResult:
        """List the Bot's terminals, oldest first. Never starts the Computer."""
        return cast("t.TerminalListResult", self._caller.call(_TERMINAL_LIST, params))

    def close(self, **params: Unpack[t.TerminalCloseParams]) -> t.TerminalCloseResult:
        """End all that a terminal has started, and forget it."""
        return cast("t.TerminalCloseResult", self._caller.call(_TERMINAL_CLOSE, params))


class FileGroup(Group):
    def read(self, *, on_item: Callable[[t.FileReadItem], object] | None = None, **params: Unpack[t.FileReadParams]) -> t.FileReadResult:
        """Read a file on the live Computer."""
        return cast("t.FileReadResult", self._caller.call(_FILE_READ, params, on_item=on_item))

    def write(self, *, upload: Upload | None = None, **params: Unpack[t.FileWriteParams]) -> t.FileWriteResult:
        """Write a file on the live Computer, making its directories. It is replaced whole, or not at all."""
        return cast("t.FileWriteResult", self._caller.call(_FILE_WRITE, params, upload=upload))

    def edit(self, **params: Unpack[t.FileEditParams]) -> t.FileEditResult:
        """Replace words in a text file of up to 16 MiB. Its encoding, byte order mark and line endings stay."""
        return cast("t.FileEditResult", self._caller.call(_FILE_EDIT, params))

    def list(self, **params: Unpack[t.FileListParams]) -> t.FileListResult:
        """List a directory on the live Computer, by name."""
        return cast("t.FileListResult", self._caller.call(_FILE_LIST, params))


class PortGroup(Group):
    def open(self, *, upload: Upload | None = None, **params: Unpack[t.PortOpenParams]) -> Generator[t.PortOpenItem, None, None]:
        """Connect to a port on the Computer's loopback. The first item is empty; the call ends when the server closes."""
        return cast("Generator[t.PortOpenItem, None, None]", self._caller.stream(_PORT_OPEN, params, upload=upload))


class NetworkGroup(Group):
    def configure(self, **params: Unpack[t.NetworkConfigureParams]) -> t.NetworkConfigureResult:
        """Set the hosts that the User's Computer and its forks may reach, and cut their connections to any other."""
        return cast("t.NetworkConfigureResult", self._caller.call(_NETWORK_CONFIGURE, params))

    def log(self, **params: Unpack[t.NetworkLogParams]) -> t.NetworkLogResult:
        """List what the Computer has reached through the gateway, and what was refused. Never wakes it."""
        return cast("t.NetworkLogResult", self._caller.call(_NETWORK_LOG, params))


class SecretGroup(Group):
    def set(self, **params: Unpack[t.SecretSetParams]) -> t.SecretSetResult:
        """Give commands a variable with a placeholder, which becomes the value in HTTPS requests to the secret's hosts."""
        return cast("t.SecretSetResult", self._caller.call(_SECRET_SET, params))

    def list(self, **params: Unpack[t.SecretListParams]) -> t.SecretListResult:
        """List the User's secrets, without their values."""
        return cast("t.SecretListResult", self._caller.call(_SECRET_LIST, params))

    def delete(self, **params: Unpack[t.SecretDeleteParams]) -> t.SecretDeleteResult:
        """Delete a secret, and cut the connections to its hosts."""
        return cast("t.SecretDeleteResult", self._caller.call(_SECRET_DELETE, params))


class PreviewGroup(Group):
    def open(self, **params: Unpack[t.PreviewOpenParams]) -> t.PreviewOpenResult:
        """Make a link to a web server on the Computer's loopback, or to download one file."""
        return cast("t.PreviewOpenResult", self._caller.call(_PREVIEW_OPEN, params))

    def list(self, **params: Unpack[t.PreviewListParams]) -> t.PreviewListResult:
        """List the links that the caller could have made."""
        return cast("t.PreviewListResult", self._caller.call(_PREVIEW_LIST, params))

    def revoke(self, **params: Unpack[t.PreviewRevokeParams]) -> t.PreviewRevokeResult:
        """End a link, with its connections."""
        return cast("t.PreviewRevokeResult", self._caller.call(_PREVIEW_REVOKE, params))


class ControlGroup(Group):
    def acquire(self, **params: Unpack[t.ControlAcquireParams]) -> t.ControlAcquireResult:
        """Take a lease. Answers once the Bot's input has stopped and drained. The same owner gets the same lease."""
        return cast("t.ControlAcquireResult", self._caller.call(_CONTROL_ACQUIRE, params))

    def renew(self, **params: Unpack[t.ControlRenewParams]) -> t.ControlRenewResult:
        """Extend a lease from now. The control epoch stays."""
        return cast("t.ControlRenewResult", self._caller.call(_CONTROL_RENEW, params))

    def release(self, **params: Unpack[t.ControlReleaseParams]) -> t.ControlReleaseResult:
        """Hand a lease back. One that has already ended is no error."""
        return cast("t.ControlReleaseResult", self._caller.call(_CONTROL_RELEASE, params))

    def request(self, **params: Unpack[t.ControlRequestParams]) -> t.ControlRequestResult:
        """Ask for a human, and wait until one has taken this Bot's desktop and handed it back."""
        return cast("t.ControlRequestResult", self._caller.call(_CONTROL_REQUEST, params))

    def await_request(self, **params: Unpack[t.ControlAwaitRequestParams]) -> t.ControlAwaitRequestResult:
        """Wait for the end of a request for help. Cancelling this leaves the request as it is."""
        return cast("t.ControlAwaitRequestResult", self._caller.call(_CONTROL_AWAIT_REQUEST, params))

    def withdraw_request(self, **params: Unpack[t.ControlWithdrawRequestParams]) -> t.ControlWithdrawRequestResult:
        """End a request for help. One that has ended keeps its outcome."""
        return cast("t.ControlWithdrawRequestResult", self._caller.call(_CONTROL_WITHDRAW_REQUEST, params))


class ViewerGroup(Group):
    def open(self, **params: Unpack[t.ViewerOpenParams]) -> t.ViewerOpenResult:
        """Make a link with which a person watches the Bot's desktop, or takes it over. Wakes nothing."""
        return cast("t.ViewerOpenResult", self._caller.call(_VIEWER_OPEN, params))

    def renew(self, **params: Unpack[t.ViewerRenewParams]) -> t.ViewerRenewResult:
        """Extend a link from now. Its address stays."""
        return cast("t.ViewerRenewResult", self._caller.call(_VIEWER_RENEW, params))

    def revoke(self, **params: Unpack[t.ViewerRevokeParams]) -> t.ViewerRevokeResult:
        """End a link, with its streams and its lease."""
        return cast("t.ViewerRevokeResult", self._caller.call(_VIEWER_REVOKE, params))


class PresenceGroup(Group):
    def connect(self, *, on_item: Callable[[t.PresenceConnectItem], object] | None = None, **params: Unpack[t.PresenceConnectParams]) -> t.PresenceConnectResult:
        """Bring the Bot's desktop up from any state, and then make a link to it."""
        return cast("t.PresenceConnectResult", self._caller.call(_PRESENCE_CONNECT, params, on_item=on_item))

    def watch(self, **params: Unpack[t.PresenceWatchParams]) -> Generator[t.PresenceWatchItem, None, None]:
        """Stream what a viewer shows beside the screen: the Computer's state, who is in control, and requests for help."""
        return cast("Generator[t.PresenceWatchItem, None, None]", self._caller.stream(_PRESENCE_WATCH, params))


class TimelineGroup(Group):
    def list(self, **params: Unpack[t.TimelineListParams]) -> t.TimelineListResult:
        """List the recorded steps, oldest first. No `timeline` method wakes the Computer."""
        return cast("t.TimelineListResult", self._caller.call(_TIMELINE_LIST, params))

    def frame(self, **params: Unpack[t.TimelineFrameParams]) -> t.TimelineFrameResult:
        """Read a step's frame."""
        return cast("t.TimelineFrameResult", self._caller.call(_TIMELINE_FRAME, params))

    def delete(self, **params: Unpack[t.TimelineDeleteParams]) -> t.TimelineDeleteResult:
        """Delete the steps and frames of a period. Frames that were built on those are lost too."""
        return cast("t.TimelineDeleteResult", self._caller.call(_TIMELINE_DELETE, params))


class WorkspaceGroup(Group):
    def read(self, *, on_item: Callable[[t.WorkspaceReadItem], object] | None = None, **params: Unpack[t.WorkspaceReadParams]) -> t.WorkspaceReadResult:
        """Read a durable file, or an old version of it. No `workspace` method wakes the Computer."""
        return cast("t.WorkspaceReadResult", self._caller.call(_WORKSPACE_READ, params, on_item=on_item))

    def stat(self, **params: Unpack[t.WorkspaceStatParams]) -> t.WorkspaceStatResult:
        """Describe the version at a path, now or at a past time."""
        return cast("t.WorkspaceStatResult", self._caller.call(_WORKSPACE_STAT, params))

    def list(self, **params: Unpack[t.WorkspaceListParams]) -> t.WorkspaceListResult:
        """List a root's files and links, at every depth, by path."""
        return cast("t.WorkspaceListResult", self._caller.call(_WORKSPACE_LIST, params))

    def history(self, **params: Unpack[t.WorkspaceHistoryParams]) -> t.WorkspaceHistoryResult:
        """List the versions of a path that are still kept, newest first, with deletions and conflicts."""
        return cast("t.WorkspaceHistoryResult", self._caller.call(_WORKSPACE_HISTORY, params))

    def changes(self, **params: Unpack[t.WorkspaceChangesParams]) -> t.WorkspaceChangesResult:
        """List the recent changes of a root or a folder, newest first. Changes that came together are summed up."""
        return cast("t.WorkspaceChangesResult", self._caller.call(_WORKSPACE_CHANGES, params))

    def write(self, *, upload: Upload | None = None, **params: Unpack[t.WorkspaceWriteParams]) -> t.WorkspaceWriteResult:
        """Store a file, making its directories. A running Computer gets it at once."""
        return cast("t.WorkspaceWriteResult", self._caller.call(_WORKSPACE_WRITE, params, upload=upload))

    def write_many(self, **params: Unpack[t.WorkspaceWriteManyParams]) -> t.WorkspaceWriteManyResult:
        """Store several files at once: all of them, or none. For small files this is much quicker than a call for each."""
        return cast("t.WorkspaceWriteManyResult", self._caller.call(_WORKSPACE_WRITE_MANY, params))

    def delete(self, **params: Unpack[t.WorkspaceDeleteParams]) -> t.WorkspaceDeleteResult:
        """Delete what is at a path, leaving a tombstone. Its history stays until it expires."""
        return cast("t.WorkspaceDeleteResult", self._caller.call(_WORKSPACE_DELETE, params))

    def restore(self, **params: Unpack[t.WorkspaceRestoreParams]) -> t.WorkspaceRestoreResult:
        """Bring back a file, a folder or a root as it was stored at a past time. This can itself be undone."""
        return cast("t.WorkspaceRestoreResult", self._caller.call(_WORKSPACE_RESTORE, params))

    def conflicts(self, **params: Unpack[t.WorkspaceConflictsParams]) -> t.WorkspaceConflictsResult:
        """List a root's open conflicts, oldest first. Each entry is the Computer's version, which lost its path."""
        return cast("t.WorkspaceConflictsResult", self._caller.call(_WORKSPACE_CONFLICTS, params))

    def resolve(self, **params: Unpack[t.WorkspaceResolveParams]) -> t.WorkspaceResolveResult:
        """Close a conflict. The version that is not kept stays in the history."""
        return cast("t.WorkspaceResolveResult", self._caller.call(_WORKSPACE_RESOLVE, params))

    def roots(self, **params: Unpack[t.WorkspaceRootsParams]) -> t.WorkspaceRootsResult:
        """List the roots that have been written to, with the User's quota. A Bot sees its own and the User's."""
        return cast("t.WorkspaceRootsResult", self._caller.call(_WORKSPACE_ROOTS, params))


class SyncGroup(Group):
    def reconcile(self, **params: Unpack[t.SyncReconcileParams]) -> t.SyncReconcileResult:
        """Compare every durable root with the store now. Never wakes the Computer; failures are in the summary."""
        return cast("t.SyncReconcileResult", self._caller.call(_SYNC_RECONCILE, params))

    def signal(self, **params: Unpack[t.SyncSignalParams]) -> t.SyncSignalResult:
        """Read a value that changes whenever a durable file does on the Computer. Scans nothing and never wakes."""
        return cast("t.SyncSignalResult", self._caller.call(_SYNC_SIGNAL, params))


class RunGroup(Group):
    def start(self, **params: Unpack[t.RunStartParams]) -> t.RunStartResult:
        """Begin a task. A `read` run shares `/workspace`; a `write` run gets a worktree of each repository in it."""
        return cast("t.RunStartResult", self._caller.call(_RUN_START, params))

    def finish(self, **params: Unpack[t.RunFinishParams]) -> t.RunFinishResult:
        """End a run, keeping its files. The first finish wins: a repeat is `replayed`, another outcome a `conflict`."""
        return cast("t.RunFinishResult", self._caller.call(_RUN_FINISH, params))

    def diff(self, **params: Unpack[t.RunDiffParams]) -> t.RunDiffResult:
        """What a write run has changed since it began, committed or not, as a patch for `git apply`. Wakes the Computer."""
        return cast("t.RunDiffResult", self._caller.call(_RUN_DIFF, params))

    def receipt(self, **params: Unpack[t.RunReceiptParams]) -> t.RunReceiptResult:
        """Who ran it, where, on what, and how it ended. Never wakes the Computer."""
        return cast("t.RunReceiptResult", self._caller.call(_RUN_RECEIPT, params))

    def list(self, **params: Unpack[t.RunListParams]) -> t.RunListResult:
        """List the Computer's runs, newest first. Never wakes it."""
        return cast("t.RunListResult", self._caller.call(_RUN_LIST, params))

    def prune(self, **params: Unpack[t.RunPruneParams]) -> t.RunPruneResult:
        """Delete a finished run's files. Its receipt stays, and so does its branch if it made commits."""
        return cast("t.RunPruneResult", self._caller.call(_RUN_PRUNE, params))


class CheckpointGroup(Group):
    def create(self, **params: Unpack[t.CheckpointCreateParams]) -> t.CheckpointCreateResult:
        """Store `/workspace` and the home directory, less what the durable roots store. Processes stand still meanwhile."""
        return cast("t.CheckpointCreateResult", self._caller.call(_CHECKPOINT_CREATE, params))

    def list(self, **params: Unpack[t.CheckpointListParams]) -> t.CheckpointListResult:
        """List the Computer's checkpoints, newest first. Never wakes it."""
        return cast("t.CheckpointListResult", self._caller.call(_CHECKPOINT_LIST, params))

    def restore(self, **params: Unpack[t.CheckpointRestoreParams]) -> t.CheckpointRestoreResult:
        """Rebind the Computer to new volumes that hold a checkpoint. The durable roots are not rolled back."""
        return cast("t.CheckpointRestoreResult", self._caller.call(_CHECKPOINT_RESTORE, params))

    def delete(self, **params: Unpack[t.CheckpointDeleteParams]) -> t.CheckpointDeleteResult:
        """Delete a checkpoint, and the bytes that no other needs."""
        return cast("t.CheckpointDeleteResult", self._caller.call(_CHECKPOINT_DELETE, params))


class ForkGroup(Group):
    def start(self, **params: Unpack[t.ForkStartParams]) -> t.ForkStartResult:
        """Make a Computer for each variant from one checkpoint, and fix the suite that will judge them."""
        return cast("t.ForkStartResult", self._caller.call(_FORK_START, params))

    def list(self, **params: Unpack[t.ForkListParams]) -> t.ForkListResult:
        """List the User's experiments with their forks, newest first."""
        return cast("t.ForkListResult", self._caller.call(_FORK_LIST, params))

    def key(self, **params: Unpack[t.ForkKeyParams]) -> t.ForkKeyResult:
        """The public key that receipts are checked against. It comes from the secret key, and so moves with it."""
        return cast("t.ForkKeyResult", self._caller.call(_FORK_KEY, params))

    def challenge(self, **params: Unpack[t.ForkChallengeParams]) -> t.ForkChallengeResult:
        """Get a value for one `fork.check` within 15 minutes. A receipt that holds it was made after this call."""
        return cast("t.ForkChallengeResult", self._caller.call(_FORK_CHALLENGE, params))

    def check(self, **params: Unpack[t.ForkCheckParams]) -> t.ForkCheckResult:
        """Run the suite on the fork's files in a fresh Computer, and sign what was seen."""
        return cast("t.ForkCheckResult", self._caller.call(_FORK_CHECK, params))

    def diff(self, **params: Unpack[t.ForkDiffParams]) -> t.ForkDiffResult:
        """What the candidate had changed at its last check."""
        return cast("t.ForkDiffResult", self._caller.call(_FORK_DIFF, params))

    def review(self, **params: Unpack[t.ForkReviewParams]) -> t.ForkReviewResult:
        """Review the candidate as it was last checked, as the token's holder."""
        return cast("t.ForkReviewResult", self._caller.call(_FORK_REVIEW, params))

    def compare(self, **params: Unpack[t.ForkCompareParams]) -> t.ForkCompareResult:
        """Say whether an experiment's checked forks can be compared, with their receipts. Wakes nothing."""
        return cast("t.ForkCompareResult", self._caller.call(_FORK_COMPARE, params))

    def keep(self, **params: Unpack[t.ForkKeepParams]) -> t.ForkKeepResult:
        """Apply the candidate, as last checked, to the User's Computer. A `conflict` if that has changed since the fork."""
        return cast("t.ForkKeepResult", self._caller.call(_FORK_KEEP, params))

    def discard(self, **params: Unpack[t.ForkDiscardParams]) -> t.ForkDiscardResult:
        """Remove a fork with its files, roots, logins and checkpoints. Its receipt stays."""
        return cast("t.ForkDiscardResult", self._caller.call(_FORK_DISCARD, params))


class StoreGroup(Group):
    def verify(self, *, on_item: Callable[[t.StoreVerifyItem], object] | None = None, **params: Unpack[t.StoreVerifyParams]) -> t.StoreVerifyResult:
        """Read every journal, and check the bytes of every version against their hash. Changes nothing."""
        return cast("t.StoreVerifyResult", self._caller.call(_STORE_VERIFY, params, on_item=on_item))

    def collect(self, **params: Unpack[t.StoreCollectParams]) -> t.StoreCollectResult:
        """Expire a User's old versions and delete their bytes now, as the daemon does by itself from time to time."""
        return cast("t.StoreCollectResult", self._caller.call(_STORE_COLLECT, params))


class TokenGroup(Group):
    def create(self, **params: Unpack[t.TokenCreateParams]) -> t.TokenCreateResult:
        """Make a token for the whole daemon, one User or one Bot. It is shown only this once."""
        return cast("t.TokenCreateResult", self._caller.call(_TOKEN_CREATE, params))

    def list(self, **params: Unpack[t.TokenListParams]) -> t.TokenListResult:
        """List the tokens that are still valid, or those of one User or Bot."""
        return cast("t.TokenListResult", self._caller.call(_TOKEN_LIST, params))

    def revoke(self, **params: Unpack[t.TokenRevokeParams]) -> t.TokenRevokeResult:
        """End a token. Its calls are aborted and its sockets closed."""
        return cast("t.TokenRevokeResult", self._caller.call(_TOKEN_REVOKE, params))


class EventsGroup(Group):
    def watch(self, **params: Unpack[t.EventsWatchParams]) -> Generator[t.EventsWatchItem, None, None]:
        """Stream events: everyone's, a User's, or those that concern one Bot. The first item is always `watching`."""
        return cast("Generator[t.EventsWatchItem, None, None]", self._caller.stream(_EVENTS_WATCH, params))


class WebhookGroup(Group):
    def create(self, **params: Unpack[t.WebhookCreateParams]) -> t.WebhookCreateResult:
        """Deliver events to a URL from now on: signed, at least once, and in order for each User."""
        return cast("t.WebhookCreateResult", self._caller.call(_WEBHOOK_CREATE, params))

    def list(self, **params: Unpack[t.WebhookListParams]) -> t.WebhookListResult:
        """List the webhooks, and how their deliveries go."""
        return cast("t.WebhookListResult", self._caller.call(_WEBHOOK_LIST, params))

    def delete(self, **params: Unpack[t.WebhookDeleteParams]) -> t.WebhookDeleteResult:
        """Delete a webhook, with the events that wait for it."""
        return cast("t.WebhookDeleteResult", self._caller.call(_WEBHOOK_DELETE, params))


class UsageGroup(Group):
    def get(self, **params: Unpack[t.UsageGetParams]) -> t.UsageGetResult:
        """What each User has used in a period, as measured outside their Computers. Wakes nothing."""
        return cast("t.UsageGetResult", self._caller.call(_USAGE_GET, params))


class DaemonGroup(Group):
    def status(self, **params: Unpack[t.DaemonStatusParams]) -> t.DaemonStatusResult:
        """Report the daemon's version, health and Computers."""
        return cast("t.DaemonStatusResult", self._caller.call(_DAEMON_STATUS, params))

    def drain(self, **params: Unpack[t.DaemonDrainParams]) -> t.DaemonDrainResult:
        """Refuse new work, and hibernate every Computer. It lasts until `daemon.resume` or a restart."""
        return cast("t.DaemonDrainResult", self._caller.call(_DAEMON_DRAIN, params))

    def resume(self, **params: Unpack[t.DaemonResumeParams]) -> t.DaemonResumeResult:
        """Take work again after a drain."""
        return cast("t.DaemonResumeResult", self._caller.call(_DAEMON_RESUME, params))


class AuditGroup(Group):
    def list(self, **params: Unpack[t.AuditListParams]) -> t.AuditListResult:
        """List who took over, rebound or destroyed what, newest first."""
        return cast("t.AuditListResult", self._caller.call(_AUDIT_LIST, params))


class UserMethods:
    def __init__(self, caller: Caller) -> None:
        self.computer = ComputerGroup(caller)
        self.desktop = DesktopGroup(caller)
        self.screen = ScreenGroup(caller)
        self.input = InputGroup(caller)
        self.window = WindowGroup(caller)
        self.clipboard = ClipboardGroup(caller)
        self.browser = BrowserGroup(caller)
        self.exec = ExecGroup(caller)
        self.process = ProcessGroup(caller)
        self.terminal = TerminalGroup(caller)
        self.file = FileGroup(caller)
        self.port = PortGroup(caller)
        self.network = NetworkGroup(caller)
        self.secret = SecretGroup(caller)
        self.preview = PreviewGroup(caller)
        self.control = ControlGroup(caller)
        self.viewer = ViewerGroup(caller)
        self.presence = PresenceGroup(caller)
        self.timeline = TimelineGroup(caller)
        self.workspace = WorkspaceGroup(caller)
        self.sync = SyncGroup(caller)
        self.run = RunGroup(caller)
        self.checkpoint = CheckpointGroup(caller)
        self.fork = ForkGroup(caller)
        self.store = StoreGroup(caller)


class DaemonMethods(UserMethods):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.token = TokenGroup(caller)
        self.events = EventsGroup(caller)
        self.webhook = WebhookGroup(caller)
        self.usage = UsageGroup(caller)
        self.daemon = DaemonGroup(caller)
        self.audit = AuditGroup(caller)


class AsyncComputerGroup(AsyncGroup):
    async def open(self, **params: Unpack[t.ComputerOpenParams]) -> t.ComputerOpenResult:
        """Provision or wake the User's Computer, with the Bot's directory and, if there is room for one, its desktop."""
        return cast("t.ComputerOpenResult", await self._caller.call(_COMPUTER_OPEN, params))

    async def assign(self, **params: Unpack[t.ComputerAssignParams]) -> t.ComputerAssignResult:
        """Give the User a provider and a recipe. The Computer is synced and stopped, or moved with its files to another provider; older handles go stale."""
        return cast("t.ComputerAssignResult", await self._caller.call(_COMPUTER_ASSIGN, params))

    async def rebind(self, **params: Unpack[t.ComputerRebindParams]) -> t.ComputerRebindResult:
        """Replace the container and void all work in flight. Volumes and durable files stay."""
        return cast("t.ComputerRebindResult", await self._caller.call(_COMPUTER_REBIND, params))

    async def get(self, **params: Unpack[t.ComputerGetParams]) -> t.ComputerGetResult:
        """Describe the User's Computer. Never wakes it."""
        return cast("t.ComputerGetResult", await self._caller.call(_COMPUTER_GET, params))

    async def list(self, **params: Unpack[t.ComputerListParams]) -> t.ComputerListResult:
        """Describe the Computers, a page at a time. Wakes none."""
        return cast("t.ComputerListResult", await self._caller.call(_COMPUTER_LIST, params))

    async def hibernate(self, **params: Unpack[t.ComputerHibernateParams]) -> t.ComputerHibernateResult:
        """End processes, sync, make a checkpoint, and remove the container. Volumes stay, and any use wakes the Computer."""
        return cast("t.ComputerHibernateResult", await self._caller.call(_COMPUTER_HIBERNATE, params))

    async def destroy(self, **params: Unpack[t.ComputerDestroyParams]) -> t.ComputerDestroyResult:
        """Sync, make a checkpoint, and remove the container and its volumes. The next Computer has only the durable files."""
        return cast("t.ComputerDestroyResult", await self._caller.call(_COMPUTER_DESTROY, params))

    async def doctor(self, **params: Unpack[t.ComputerDoctorParams]) -> t.ComputerDoctorResult:
        """Check the User's Computer. It only reads: it wakes and starts nothing, and works during a takeover."""
        return cast("t.ComputerDoctorResult", await self._caller.call(_COMPUTER_DOCTOR, params))

    async def reprovision(self, **params: Unpack[t.ComputerReprovisionParams]) -> t.ComputerReprovisionResult:
        """Build a new backend from the recipe, carry the files over, and switch to it. If that fails, the old one goes on."""
        return cast("t.ComputerReprovisionResult", await self._caller.call(_COMPUTER_REPROVISION, params))


class AsyncDesktopGroup(AsyncGroup):
    async def close(self, **params: Unpack[t.DesktopCloseParams]) -> t.DesktopCloseResult:
        """Stop the Bot's display and its windows, which frees a place for another Bot. Never wakes the Computer."""
        return cast("t.DesktopCloseResult", await self._caller.call(_DESKTOP_CLOSE, params))

    async def snapshot(self, **params: Unpack[t.DesktopSnapshotParams]) -> t.DesktopSnapshotResult:
        """Read a window's accessibility tree as text. Like a capture, it counts as a look at the screen."""
        return cast("t.DesktopSnapshotResult", await self._caller.call(_DESKTOP_SNAPSHOT, params))

    async def perform(self, **params: Unpack[t.DesktopPerformParams]) -> t.DesktopPerformResult:
        """Act on an element of a window, and read the window that then has the focus."""
        return cast("t.DesktopPerformResult", await self._caller.call(_DESKTOP_PERFORM, params))


class AsyncScreenGroup(AsyncGroup):
    async def capture(self, **params: Unpack[t.ScreenCaptureParams]) -> t.ScreenCaptureResult:
        """Capture the Bot's desktop. The image is never older than the call."""
        return cast("t.ScreenCaptureResult", await self._caller.call(_SCREEN_CAPTURE, params))

    def watch(self, **params: Unpack[t.ScreenWatchParams]) -> AsyncGenerator[t.ScreenWatchItem, None]:
        """Stream the Bot's desktop: a key frame, then the rectangles that change, until cancelled or invalidated."""
        return cast("AsyncGenerator[t.ScreenWatchItem, None]", self._caller.stream(_SCREEN_WATCH, params))

    def pointer(self, **params: Unpack[t.ScreenPointerParams]) -> AsyncGenerator[t.ScreenPointerItem, None]:
        """Stream the pointer, which no frame shows: where it is and how it looks, as either changes."""
        return cast("AsyncGenerator[t.ScreenPointerItem, None]", self._caller.stream(_SCREEN_POINTER, params))

    async def thumbnail(self, **params: Unpack[t.ScreenThumbnailParams]) -> t.ScreenThumbnailResult:
        """A small JPEG of the Bot's desktop, if that is running. It wakes nothing, keeps nothing awake, and moves no revision."""
        return cast("t.ScreenThumbnailResult", await self._caller.call(_SCREEN_THUMBNAIL, params))


class AsyncInputGroup(AsyncGroup):
    async def act(self, **params: Unpack[t.InputActParams]) -> t.InputActResult:
        """Move, click, scroll and type. The batch is validated whole, runs in order and stops at a failure."""
        return cast("t.InputActResult", await self._caller.call(_INPUT_ACT, params))

    async def pointer(self, **params: Unpack[t.InputPointerParams]) -> t.InputPointerResult:
        """Report where the pointer is."""
        return cast("t.InputPointerResult", await self._caller.call(_INPUT_POINTER, params))

    async def field(self, **params: Unpack[t.InputFieldParams]) -> t.InputFieldResult:
        """Report where the text field with the focus is, if its page or application tells."""
        return cast("t.InputFieldResult", await self._caller.call(_INPUT_FIELD, params))


class AsyncWindowGroup(AsyncGroup):
    async def list(self, **params: Unpack[t.WindowListParams]) -> t.WindowListResult:
        """List the windows on the Bot's desktop, from the top down."""
        return cast("t.WindowListResult", await self._caller.call(_WINDOW_LIST, params))

    async def focus(self, **params: Unpack[t.WindowFocusParams]) -> t.WindowFocusResult:
        """Raise a window, give it the focus, and make it the Bot's target."""
        return cast("t.WindowFocusResult", await self._caller.call(_WINDOW_FOCUS, params))


class AsyncClipboardGroup(AsyncGroup):
    async def read(self, **params: Unpack[t.ClipboardReadParams]) -> t.ClipboardReadResult:
        """Read the text on the desktop's clipboard. It is empty if the clipboard holds none."""
        return cast("t.ClipboardReadResult", await self._caller.call(_CLIPBOARD_READ, params))

    def watch(self, **params: Unpack[t.ClipboardWatchParams]) -> AsyncGenerator[t.ClipboardWatchItem, None]:
        """Stream the clipboard's text: as it is now, and whenever an application has copied something."""
        return cast("AsyncGenerator[t.ClipboardWatchItem, None]", self._caller.stream(_CLIPBOARD_WATCH, params))

    async def write(self, **params: Unpack[t.ClipboardWriteParams]) -> t.ClipboardWriteResult:
        """Put text on the desktop's clipboard."""
        return cast("t.ClipboardWriteResult", await self._caller.call(_CLIPBOARD_WRITE, params))


class AsyncBrowserGroup(AsyncGroup):
    async def perform(self, **params: Unpack[t.BrowserPerformParams]) -> t.BrowserPerformResult:
        """Act in the current tab of the Chromium on the Bot's desktop, which starts on first use."""
        return cast("t.BrowserPerformResult", await self._caller.call(_BROWSER_PERFORM, params))

    def devtools(self, *, upload: AsyncUpload | None = None, **params: Unpack[t.BrowserDevtoolsParams]) -> AsyncGenerator[t.BrowserDevtoolsItem, None]:
        """Speak the DevTools protocol, each message ended by a NUL. The first item is empty. `/v1/devtools` uses this."""
        return cast("AsyncGenerator[t.BrowserDevtoolsItem, None]", self._caller.stream(_BROWSER_DEVTOOLS, params, upload=upload))

    async def configure(self, **params: Unpack[t.BrowserConfigureParams]) -> t.BrowserConfigureResult:
        """Let the Bot share the User's logins, or keep its own. A change closes its browser."""
        return cast("t.BrowserConfigureResult", await self._caller.call(_BROWSER_CONFIGURE, params))

    async def clear_logins(self, **params: Unpack[t.BrowserClearLoginsParams]) -> t.BrowserClearLoginsResult:
        """Forget the User's shared logins, or the Bot's if it keeps its own. The browsers that had them are closed."""
        return cast("t.BrowserClearLoginsResult", await self._caller.call(_BROWSER_CLEAR_LOGINS, params))


class AsyncExecGroup(AsyncGroup):
    async def run(self, *, on_item: Callable[[t.ExecRunItem], object] | None = None, **params: Unpack[t.ExecRunParams]) -> t.ExecRunResult:
        """Run a Bash command, or an executable with arguments, on the Bot's display."""
        return cast("t.ExecRunResult", await self._caller.call(_EXEC_RUN, params, on_item=on_item))


class AsyncProcessGroup(AsyncGroup):
    async def launch(self, **params: Unpack[t.ProcessLaunchParams]) -> t.ProcessLaunchResult:
        """Start a Bash command in the background. An id that is still running is a `conflict`."""
        return cast("t.ProcessLaunchResult", await self._caller.call(_PROCESS_LAUNCH, params))

    async def inspect(self, **params: Unpack[t.ProcessInspectParams]) -> t.ProcessInspectResult:
        """Report a background process, with the end of its log. For a running one that is use, and resumes a paused Computer."""
        return cast("t.ProcessInspectResult", await self._caller.call(_PROCESS_INSPECT, params))

    async def wait(self, **params: Unpack[t.ProcessWaitParams]) -> t.ProcessWaitResult:
        """Wait until a background process exits or prints a pattern, and then report it. Never starts the Computer."""
        return cast("t.ProcessWaitResult", await self._caller.call(_PROCESS_WAIT, params))

    async def list(self, **params: Unpack[t.ProcessListParams]) -> t.ProcessListResult:
        """List the Bot's background processes, oldest first. Never wakes the Computer."""
        return cast("t.ProcessListResult", await self._caller.call(_PROCESS_LIST, params))

    async def stop(self, **params: Unpack[t.ProcessStopParams]) -> t.ProcessStopResult:
        """End a background process and all that it started. Never starts the Computer."""
        return cast("t.ProcessStopResult", await self._caller.call(_PROCESS_STOP, params))


class AsyncTerminalGroup(AsyncGroup):
    async def open(self, **params: Unpack[t.TerminalOpenParams]) -> t.TerminalOpenResult:
        """Start a shell, or a Bash command, on a terminal. An id that is still running is a `conflict`."""
        return cast("t.TerminalOpenResult", await self._caller.call(_TERMINAL_OPEN, params))

    async def write(self, **params: Unpack[t.TerminalWriteParams]) -> t.TerminalWriteResult:
        """Type into a terminal, and read it once its output has settled."""
        return cast("t.TerminalWriteResult", await self._caller.call(_TERMINAL_WRITE, params))

    async def read(self, **params: Unpack[t.TerminalReadParams]) -> t.TerminalReadResult:
        """Read a terminal's screen as text."""
        return cast("t.TerminalReadResult", await self._caller.call(_TERMINAL_READ, params))

    def attach(self, *, upload: AsyncUpload | None = None, **params: Unpack[t.TerminalAttachParams]) -> AsyncGenerator[t.TerminalAttachItem, None]:
        """Stream a terminal's bytes, beginning with those that draw its present screen. Ends when its program exits."""
        return cast("AsyncGenerator[t.TerminalAttachItem, None]", self._caller.stream(_TERMINAL_ATTACH, params, upload=upload))

    async def resize(self, **params: Unpack[t.TerminalResizeParams]) -> t.TerminalResizeResult:
        """Change a terminal's size."""
        return cast("t.TerminalResizeResult", await self._caller.call(_TERMINAL_RESIZE, params))

    async def list(self, **params: Unpack[t.TerminalListParams]) -> t.TerminalListResult:
        """List the Bot's terminals, oldest first. Never starts the Computer."""
        return cast("t.TerminalListResult", await self._caller.call(_TERMINAL_LIST, params))

    async def close(self, **params: Unpack[t.TerminalCloseParams]) -> t.TerminalCloseResult:
        """End all that a terminal has started, and forget it."""
        return cast("t.TerminalCloseResult", await self._caller.call(_TERMINAL_CLOSE, params))


class AsyncFileGroup(AsyncGroup):
    async def read(self, *, on_item: Callable[[t.FileReadItem], object] | None = None, **params: Unpack[t.FileReadParams]) -> t.FileReadResult:
        """Read a file on the live Computer."""
        return cast("t.FileReadResult", await self._caller.call(_FILE_READ, params, on_item=on_item))

    async def write(self, *, upload: AsyncUpload | None = None, **params: Unpack[t.FileWriteParams]) -> t.FileWriteResult:
        """Write a file on the live Computer, making its directories. It is replaced whole, or not at all."""
        return cast("t.FileWriteResult", await self._caller.call(_FILE_WRITE, params, upload=upload))

    async def edit(self, **params: Unpack[t.FileEditParams]) -> t.FileEditResult:
        """Replace words in a text file of up to 16 MiB. Its encoding, byte order mark and line endings stay."""
        return cast("t.FileEditResult", await self._caller.call(_FILE_EDIT, params))

    async def list(self, **params: Unpack[t.FileListParams]) -> t.FileListResult:
        """List a directory on the live Computer, by name."""
        return cast("t.FileListResult", await self._caller.call(_FILE_LIST, params))


class AsyncPortGroup(AsyncGroup):
    def open(self, *, upload: AsyncUpload | None = None, **params: Unpack[t.PortOpenParams]) -> AsyncGenerator[t.PortOpenItem, None]:
        """Connect to a port on the Computer's loopback. The first item is empty; the call ends when the server closes."""
        return cast("AsyncGenerator[t.PortOpenItem, None]", self._caller.stream(_PORT_OPEN, params, upload=upload))


class AsyncNetworkGroup(AsyncGroup):
    async def configure(self, **params: Unpack[t.NetworkConfigureParams]) -> t.NetworkConfigureResult:
        """Set the hosts that the User's Computer and its forks may reach, and cut their connections to any other."""
        return cast("t.NetworkConfigureResult", await self._caller.call(_NETWORK_CONFIGURE, params))

    async def log(self, **params: Unpack[t.NetworkLogParams]) -> t.NetworkLogResult:
        """List what the Computer has reached through the gateway, and what was refused. Never wakes it."""
        return cast("t.NetworkLogResult", await self._caller.call(_NETWORK_LOG, params))


class AsyncSecretGroup(AsyncGroup):
    async def set(self, **params: Unpack[t.SecretSetParams]) -> t.SecretSetResult:
        """Give commands a variable with a placeholder, which becomes the value in HTTPS requests to the secret's hosts."""
        return cast("t.SecretSetResult", await self._caller.call(_SECRET_SET, params))

    async def list(self, **params: Unpack[t.SecretListParams]) -> t.SecretListResult:
        """List the User's secrets, without their values."""
        return cast("t.SecretListResult", await self._caller.call(_SECRET_LIST, params))

    async def delete(self, **params: Unpack[t.SecretDeleteParams]) -> t.SecretDeleteResult:
        """Delete a secret, and cut the connections to its hosts."""
        return cast("t.SecretDeleteResult", await self._caller.call(_SECRET_DELETE, params))


class AsyncPreviewGroup(AsyncGroup):
    async def open(self, **params: Unpack[t.PreviewOpenParams]) -> t.PreviewOpenResult:
        """Make a link to a web server on the Computer's loopback, or to download one file."""
        return cast("t.PreviewOpenResult", await self._caller.call(_PREVIEW_OPEN, params))

    async def list(self, **params: Unpack[t.PreviewListParams]) -> t.PreviewListResult:
        """List the links that the caller could have made."""
        return cast("t.PreviewListResult", await self._caller.call(_PREVIEW_LIST, params))

    async def revoke(self, **params: Unpack[t.PreviewRevokeParams]) -> t.PreviewRevokeResult:
        """End a link, with its connections."""
        return cast("t.PreviewRevokeResult", await self._caller.call(_PREVIEW_REVOKE, params))


class AsyncControlGroup(AsyncGroup):
    async def acquire(self, **params: Unpack[t.ControlAcquireParams]) -> t.ControlAcquireResult:
        """Take a lease. Answers once the Bot's input has stopped and drained. The same owner gets the same lease."""
        return cast("t.ControlAcquireResult", await self._caller.call(_CONTROL_ACQUIRE, params))

    async def renew(self, **params: Unpack[t.ControlRenewParams]) -> t.ControlRenewResult:
        """Extend a lease from now. The control epoch stays."""
        return cast("t.ControlRenewResult", await self._caller.call(_CONTROL_RENEW, params))

    async def release(self, **params: Unpack[t.ControlReleaseParams]) -> t.ControlReleaseResult:
        """Hand a lease back. One that has already ended is no error."""
        return cast("t.ControlReleaseResult", await self._caller.call(_CONTROL_RELEASE, params))

    async def request(self, **params: Unpack[t.ControlRequestParams]) -> t.ControlRequestResult:
        """Ask for a human, and wait until one has taken this Bot's desktop and handed it back."""
        return cast("t.ControlRequestResult", await self._caller.call(_CONTROL_REQUEST, params))

    async def await_request(self, **params: Unpack[t.ControlAwaitRequestParams]) -> t.ControlAwaitRequestResult:
        """Wait for the end of a request for help. Cancelling this leaves the request as it is."""
        return cast("t.ControlAwaitRequestResult", await self._caller.call(_CONTROL_AWAIT_REQUEST, params))

    async def withdraw_request(self, **params: Unpack[t.ControlWithdrawRequestParams]) -> t.ControlWithdrawRequestResult:
        """End a request for help. One that has ended keeps its outcome."""
        return cast("t.ControlWithdrawRequestResult", await self._caller.call(_CONTROL_WITHDRAW_REQUEST, params))


class AsyncViewerGroup(AsyncGroup):
    async def open(self, **params: Unpack[t.ViewerOpenParams]) -> t.ViewerOpenResult:
        """Make a link with which a person watches the Bot's desktop, or takes it over. Wakes nothing."""
        return cast("t.ViewerOpenResult", await self._caller.call(_VIEWER_OPEN, params))

    async def renew(self, **params: Unpack[t.ViewerRenewParams]) -> t.ViewerRenewResult:
        """Extend a link from now. Its address stays."""
        return cast("t.ViewerRenewResult", await self._caller.call(_VIEWER_RENEW, params))

    async def revoke(self, **params: Unpack[t.ViewerRevokeParams]) -> t.ViewerRevokeResult:
        """End a link, with its streams and its lease."""
        return cast("t.ViewerRevokeResult", await self._caller.call(_VIEWER_REVOKE, params))


class AsyncPresenceGroup(AsyncGroup):
    async def connect(self, *, on_item: Callable[[t.PresenceConnectItem], object] | None = None, **params: Unpack[t.PresenceConnectParams]) -> t.PresenceConnectResult:
        """Bring the Bot's desktop up from any state, and then make a link to it."""
        return cast("t.PresenceConnectResult", await self._caller.call(_PRESENCE_CONNECT, params, on_item=on_item))

    def watch(self, **params: Unpack[t.PresenceWatchParams]) -> AsyncGenerator[t.PresenceWatchItem, None]:
        """Stream what a viewer shows beside the screen: the Computer's state, who is in control, and requests for help."""
        return cast("AsyncGenerator[t.PresenceWatchItem, None]", self._caller.stream(_PRESENCE_WATCH, params))


class AsyncTimelineGroup(AsyncGroup):
    async def list(self, **params: Unpack[t.TimelineListParams]) -> t.TimelineListResult:
        """List the recorded steps, oldest first. No `timeline` method wakes the Computer."""
        return cast("t.TimelineListResult", await self._caller.call(_TIMELINE_LIST, params))

    async def frame(self, **params: Unpack[t.TimelineFrameParams]) -> t.TimelineFrameResult:
        """Read a step's frame."""
        return cast("t.TimelineFrameResult", await self._caller.call(_TIMELINE_FRAME, params))

    async def delete(self, **params: Unpack[t.TimelineDeleteParams]) -> t.TimelineDeleteResult:
        """Delete the steps and frames of a period. Frames that were built on those are lost too."""
        return cast("t.TimelineDeleteResult", await self._caller.call(_TIMELINE_DELETE, params))


class AsyncWorkspaceGroup(AsyncGroup):
    async def read(self, *, on_item: Callable[[t.WorkspaceReadItem], object] | None = None, **params: Unpack[t.WorkspaceReadParams]) -> t.WorkspaceReadResult:
        """Read a durable file, or an old version of it. No `workspace` method wakes the Computer."""
        return cast("t.WorkspaceReadResult", await self._caller.call(_WORKSPACE_READ, params, on_item=on_item))

    async def stat(self, **params: Unpack[t.WorkspaceStatParams]) -> t.WorkspaceStatResult:
        """Describe the version at a path, now or at a past time."""
        return cast("t.WorkspaceStatResult", await self._caller.call(_WORKSPACE_STAT, params))

    async def list(self, **params: Unpack[t.WorkspaceListParams]) -> t.WorkspaceListResult:
        """List a root's files and links, at every depth, by path."""
        return cast("t.WorkspaceListResult", await self._caller.call(_WORKSPACE_LIST, params))

    async def history(self, **params: Unpack[t.WorkspaceHistoryParams]) -> t.WorkspaceHistoryResult:
        """List the versions of a path that are still kept, newest first, with deletions and conflicts."""
        return cast("t.WorkspaceHistoryResult", await self._caller.call(_WORKSPACE_HISTORY, params))

    async def changes(self, **params: Unpack[t.WorkspaceChangesParams]) -> t.WorkspaceChangesResult:
        """List the recent changes of a root or a folder, newest first. Changes that came together are summed up."""
        return cast("t.WorkspaceChangesResult", await self._caller.call(_WORKSPACE_CHANGES, params))

    async def write(self, *, upload: AsyncUpload | None = None, **params: Unpack[t.WorkspaceWriteParams]) -> t.WorkspaceWriteResult:
        """Store a file, making its directories. A running Computer gets it at once."""
        return cast("t.WorkspaceWriteResult", await self._caller.call(_WORKSPACE_WRITE, params, upload=upload))

    async def write_many(self, **params: Unpack[t.WorkspaceWriteManyParams]) -> t.WorkspaceWriteManyResult:
        """Store several files at once: all of them, or none. For small files this is much quicker than a call for each."""
        return cast("t.WorkspaceWriteManyResult", await self._caller.call(_WORKSPACE_WRITE_MANY, params))

    async def delete(self, **params: Unpack[t.WorkspaceDeleteParams]) -> t.WorkspaceDeleteResult:
        """Delete what is at a path, leaving a tombstone. Its history stays until it expires."""
        return cast("t.WorkspaceDeleteResult", await self._caller.call(_WORKSPACE_DELETE, params))

    async def restore(self, **params: Unpack[t.WorkspaceRestoreParams]) -> t.WorkspaceRestoreResult:
        """Bring back a file, a folder or a root as it was stored at a past time. This can itself be undone."""
        return cast("t.WorkspaceRestoreResult", await self._caller.call(_WORKSPACE_RESTORE, params))

    async def conflicts(self, **params: Unpack[t.WorkspaceConflictsParams]) -> t.WorkspaceConflictsResult:
        """List a root's open conflicts, oldest first. Each entry is the Computer's version, which lost its path."""
        return cast("t.WorkspaceConflictsResult", await self._caller.call(_WORKSPACE_CONFLICTS, params))

    async def resolve(self, **params: Unpack[t.WorkspaceResolveParams]) -> t.WorkspaceResolveResult:
        """Close a conflict. The version that is not kept stays in the history."""
        return cast("t.WorkspaceResolveResult", await self._caller.call(_WORKSPACE_RESOLVE, params))

    async def roots(self, **params: Unpack[t.WorkspaceRootsParams]) -> t.WorkspaceRootsResult:
        """List the roots that have been written to, with the User's quota. A Bot sees its own and the User's."""
        return cast("t.WorkspaceRootsResult", await self._caller.call(_WORKSPACE_ROOTS, params))


class AsyncSyncGroup(AsyncGroup):
    async def reconcile(self, **params: Unpack[t.SyncReconcileParams]) -> t.SyncReconcileResult:
        """Compare every durable root with the store now. Never wakes the Computer; failures are in the summary."""
        return cast("t.SyncReconcileResult", await self._caller.call(_SYNC_RECONCILE, params))

    async def signal(self, **params: Unpack[t.SyncSignalParams]) -> t.SyncSignalResult:
        """Read a value that changes whenever a durable file does on the Computer. Scans nothing and never wakes."""
        return cast("t.SyncSignalResult", await self._caller.call(_SYNC_SIGNAL, params))


class AsyncRunGroup(AsyncGroup):
    async def start(self, **params: Unpack[t.RunStartParams]) -> t.RunStartResult:
        """Begin a task. A `read` run shares `/workspace`; a `write` run gets a worktree of each repository in it."""
        return cast("t.RunStartResult", await self._caller.call(_RUN_START, params))

    async def finish(self, **params: Unpack[t.RunFinishParams]) -> t.RunFinishResult:
        """End a run, keeping its files. The first finish wins: a repeat is `replayed`, another outcome a `conflict`."""
        return cast("t.RunFinishResult", await self._caller.call(_RUN_FINISH, params))

    async def diff(self, **params: Unpack[t.RunDiffParams]) -> t.RunDiffResult:
        """What a write run has changed since it began, committed or not, as a patch for `git apply`. Wakes the Computer."""
        return cast("t.RunDiffResult", await self._caller.call(_RUN_DIFF, params))

    async def receipt(self, **params: Unpack[t.RunReceiptParams]) -> t.RunReceiptResult:
        """Who ran it, where, on what, and how it ended. Never wakes the Computer."""
        return cast("t.RunReceiptResult", await self._caller.call(_RUN_RECEIPT, params))

    async def list(self, **params: Unpack[t.RunListParams]) -> t.RunListResult:
        """List the Computer's runs, newest first. Never wakes it."""
        return cast("t.RunListResult", await self._caller.call(_RUN_LIST, params))

    async def prune(self, **params: Unpack[t.RunPruneParams]) -> t.RunPruneResult:
        """Delete a finished run's files. Its receipt stays, and so does its branch if it made commits."""
        return cast("t.RunPruneResult", await self._caller.call(_RUN_PRUNE, params))


class AsyncCheckpointGroup(AsyncGroup):
    async def create(self, **params: Unpack[t.CheckpointCreateParams]) -> t.CheckpointCreateResult:
        """Store `/workspace` and the home directory, less what the durable roots store. Processes stand still meanwhile."""
        return cast("t.CheckpointCreateResult", await self._caller.call(_CHECKPOINT_CREATE, params))

    async def list(self, **params: Unpack[t.CheckpointListParams]) -> t.CheckpointListResult:
        """List the Computer's checkpoints, newest first. Never wakes it."""
        return cast("t.CheckpointListResult", await self._caller.call(_CHECKPOINT_LIST, params))

    async def restore(self, **params: Unpack[t.CheckpointRestoreParams]) -> t.CheckpointRestoreResult:
        """Rebind the Computer to new volumes that hold a checkpoint. The durable roots are not rolled back."""
        return cast("t.CheckpointRestoreResult", await self._caller.call(_CHECKPOINT_RESTORE, params))

    async def delete(self, **params: Unpack[t.CheckpointDeleteParams]) -> t.CheckpointDeleteResult:
        """Delete a checkpoint, and the bytes that no other needs."""
        return cast("t.CheckpointDeleteResult", await self._caller.call(_CHECKPOINT_DELETE, params))


class AsyncForkGroup(AsyncGroup):
    async def start(self, **params: Unpack[t.ForkStartParams]) -> t.ForkStartResult:
        """Make a Computer for each variant from one checkpoint, and fix the suite that will judge them."""
        return cast("t.ForkStartResult", await self._caller.call(_FORK_START, params))

    async def list(self, **params: Unpack[t.ForkListParams]) -> t.ForkListResult:
        """List the User's experiments with their forks, newest first."""
        return cast("t.ForkListResult", await self._caller.call(_FORK_LIST, params))

    async def key(self, **params: Unpack[t.ForkKeyParams]) -> t.ForkKeyResult:
        """The public key that receipts are checked against. It comes from the secret key, and so moves with it."""
        return cast("t.ForkKeyResult", await self._caller.call(_FORK_KEY, params))

    async def challenge(self, **params: Unpack[t.ForkChallengeParams]) -> t.ForkChallengeResult:
        """Get a value for one `fork.check` within 15 minutes. A receipt that holds it was made after this call."""
        return cast("t.ForkChallengeResult", await self._caller.call(_FORK_CHALLENGE, params))

    async def check(self, **params: Unpack[t.ForkCheckParams]) -> t.ForkCheckResult:
        """Run the suite on the fork's files in a fresh Computer, and sign what was seen."""
        return cast("t.ForkCheckResult", await self._caller.call(_FORK_CHECK, params))

    async def diff(self, **params: Unpack[t.ForkDiffParams]) -> t.ForkDiffResult:
        """What the candidate had changed at its last check."""
        return cast("t.ForkDiffResult", await self._caller.call(_FORK_DIFF, params))

    async def review(self, **params: Unpack[t.ForkReviewParams]) -> t.ForkReviewResult:
        """Review the candidate as it was last checked, as the token's holder."""
        return cast("t.ForkReviewResult", await self._caller.call(_FORK_REVIEW, params))

    async def compare(self, **params: Unpack[t.ForkCompareParams]) -> t.ForkCompareResult:
        """Say whether an experiment's checked forks can be compared, with their receipts. Wakes nothing."""
        return cast("t.ForkCompareResult", await self._caller.call(_FORK_COMPARE, params))

    async def keep(self, **params: Unpack[t.ForkKeepParams]) -> t.ForkKeepResult:
        """Apply the candidate, as last checked, to the User's Computer. A `conflict` if that has changed since the fork."""
        return cast("t.ForkKeepResult", await self._caller.call(_FORK_KEEP, params))

    async def discard(self, **params: Unpack[t.ForkDiscardParams]) -> t.ForkDiscardResult:
        """Remove a fork with its files, roots, logins and checkpoints. Its receipt stays."""
        return cast("t.ForkDiscardResult", await self._caller.call(_FORK_DISCARD, params))


class AsyncStoreGroup(AsyncGroup):
    async def verify(self, *, on_item: Callable[[t.StoreVerifyItem], object] | None = None, **params: Unpack[t.StoreVerifyParams]) -> t.StoreVerifyResult:
        """Read every journal, and check the bytes of every version against their hash. Changes nothing."""
        return cast("t.StoreVerifyResult", await self._caller.call(_STORE_VERIFY, params, on_item=on_item))

    async def collect(self, **params: Unpack[t.StoreCollectParams]) -> t.StoreCollectResult:
        """Expire a User's old versions and delete their bytes now, as the daemon does by itself from time to time."""
        return cast("t.StoreCollectResult", await self._caller.call(_STORE_COLLECT, params))


class AsyncTokenGroup(AsyncGroup):
    async def create(self, **params: Unpack[t.TokenCreateParams]) -> t.TokenCreateResult:
        """Make a token for the whole daemon, one User or one Bot. It is shown only this once."""
        return cast("t.TokenCreateResult", await self._caller.call(_TOKEN_CREATE, params))

    async def list(self, **params: Unpack[t.TokenListParams]) -> t.TokenListResult:
        """List the tokens that are still valid, or those of one User or Bot."""
        return cast("t.TokenListResult", await self._caller.call(_TOKEN_LIST, params))

    async def revoke(self, **params: Unpack[t.TokenRevokeParams]) -> t.TokenRevokeResult:
        """End a token. Its calls are aborted and its sockets closed."""
        return cast("t.TokenRevokeResult", await self._caller.call(_TOKEN_REVOKE, params))


class AsyncEventsGroup(AsyncGroup):
    def watch(self, **params: Unpack[t.EventsWatchParams]) -> AsyncGenerator[t.EventsWatchItem, None]:
        """Stream events: everyone's, a User's, or those that concern one Bot. The first item is always `watching`."""
        return cast("AsyncGenerator[t.EventsWatchItem, None]", self._caller.stream(_EVENTS_WATCH, params))


class AsyncWebhookGroup(AsyncGroup):
    async def create(self, **params: Unpack[t.WebhookCreateParams]) -> t.WebhookCreateResult:
        """Deliver events to a URL from now on: signed, at least once, and in order for each User."""
        return cast("t.WebhookCreateResult", await self._caller.call(_WEBHOOK_CREATE, params))

    async def list(self, **params: Unpack[t.WebhookListParams]) -> t.WebhookListResult:
        """List the webhooks, and how their deliveries go."""
        return cast("t.WebhookListResult", await self._caller.call(_WEBHOOK_LIST, params))

    async def delete(self, **params: Unpack[t.WebhookDeleteParams]) -> t.WebhookDeleteResult:
        """Delete a webhook, with the events that wait for it."""
        return cast("t.WebhookDeleteResult", await self._caller.call(_WEBHOOK_DELETE, params))


class AsyncUsageGroup(AsyncGroup):
    async def get(self, **params: Unpack[t.UsageGetParams]) -> t.UsageGetResult:
        """What each User has used in a period, as measured outside their Computers. Wakes nothing."""
        return cast("t.UsageGetResult", await self._caller.call(_USAGE_GET, params))


class AsyncDaemonGroup(AsyncGroup):
    async def status(self, **params: Unpack[t.DaemonStatusParams]) -> t.DaemonStatusResult:
        """Report the daemon's version, health and Computers."""
        return cast("t.DaemonStatusResult", await self._caller.call(_DAEMON_STATUS, params))

    async def drain(self, **params: Unpack[t.DaemonDrainParams]) -> t.DaemonDrainResult:
        """Refuse new work, and hibernate every Computer. It lasts until `daemon.resume` or a restart."""
        return cast("t.DaemonDrainResult", await self._caller.call(_DAEMON_DRAIN, params))

    async def resume(self, **params: Unpack[t.DaemonResumeParams]) -> t.DaemonResumeResult:
        """Take work again after a drain."""
        return cast("t.DaemonResumeResult", await self._caller.call(_DAEMON_RESUME, params))


class AsyncAuditGroup(AsyncGroup):
    async def list(self, **params: Unpack[t.AuditListParams]) -> t.AuditListResult:
        """List who took over, rebound or destroyed what, newest first."""
        return cast("t.AuditListResult", await self._caller.call(_AUDIT_LIST, params))


class AsyncUserMethods:
    def __init__(self, caller: AsyncCaller) -> None:
        self.computer = AsyncComputerGroup(caller)
        self.desktop = AsyncDesktopGroup(caller)
        self.screen = AsyncScreenGroup(caller)
        self.input = AsyncInputGroup(caller)
        self.window = AsyncWindowGroup(caller)
        self.clipboard = AsyncClipboardGroup(caller)
        self.browser = AsyncBrowserGroup(caller)
        self.exec = AsyncExecGroup(caller)
        self.process = AsyncProcessGroup(caller)
        self.terminal = AsyncTerminalGroup(caller)
        self.file = AsyncFileGroup(caller)
        self.port = AsyncPortGroup(caller)
        self.network = AsyncNetworkGroup(caller)
        self.secret = AsyncSecretGroup(caller)
        self.preview = AsyncPreviewGroup(caller)
        self.control = AsyncControlGroup(caller)
        self.viewer = AsyncViewerGroup(caller)
        self.presence = AsyncPresenceGroup(caller)
        self.timeline = AsyncTimelineGroup(caller)
        self.workspace = AsyncWorkspaceGroup(caller)
        self.sync = AsyncSyncGroup(caller)
        self.run = AsyncRunGroup(caller)
        self.checkpoint = AsyncCheckpointGroup(caller)
        self.fork = AsyncForkGroup(caller)
        self.store = AsyncStoreGroup(caller)


class AsyncDaemonMethods(AsyncUserMethods):
    def __init__(self, caller: AsyncCaller) -> None:
        super().__init__(caller)
        self.token = AsyncTokenGroup(caller)
        self.events = AsyncEventsGroup(caller)
        self.webhook = AsyncWebhookGroup(caller)
        self.usage = AsyncUsageGroup(caller)
        self.daemon = AsyncDaemonGroup(caller)
        self.audit = AsyncAuditGroup(caller)
