"""The parameters, items and results of the methods. Generated from the method table by `npm run docs`."""

import builtins
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NotRequired, TypedDict

DEFAULT_URL = "http://127.0.0.1:7420"
MESSAGE_BYTES_MAX = 33554432
UPLOAD_CHUNK_BYTES_MAX = 262144
UPLOAD_WINDOW = 8


ErrorCode = Literal["invalid-request", "unauthorized", "forbidden", "not-found", "not-assigned", "stale-assignment", "revision-invalidated", "target-mismatch", "conflict", "human-control-active", "limit-exceeded", "aborted", "outcome-unknown", "capability-unavailable", "provider-failure", "provider-unavailable", "updating", "timeout"]


class Progress(TypedDict):
    started: NotRequired[bool]
    actions: NotRequired[int]
    characters: NotRequired[int]


class ErrorBody(TypedDict):
    code: Literal["invalid-request", "unauthorized", "forbidden", "not-found", "not-assigned", "stale-assignment", "revision-invalidated", "target-mismatch", "conflict", "human-control-active", "limit-exceeded", "aborted", "outcome-unknown", "capability-unavailable", "provider-failure", "provider-unavailable", "updating", "timeout"]
    message: str
    retryable: bool
    reason: NotRequired[str]
    hint: NotRequired[str]
    address: NotRequired[str]
    progress: NotRequired[Progress]


class CommonParams(TypedDict):
    expect: NotRequired[Mapping[str, object]]
    """Fail unless these still hold. Takes the `revision` of a capture."""
    lease_id: NotRequired[str]
    """Make the call as the holder of this lease."""
    fork_id: NotRequired[str]
    """Address this fork instead of the User's own Computer."""
    effect_id: NotRequired[str]
    """A mutating call with this id runs at most once. A repeat gets its outcome."""


class Url(TypedDict):
    pass


class Credential(TypedDict):
    url: Url
    """A host, or a path on one. They go only to URLs at or below it."""
    username: str
    password: str


class Author(TypedDict):
    name: str
    email: str


class Git(TypedDict):
    credentials: NotRequired[Sequence[Credential]]
    author: NotRequired[Author]


class ComputerOpenParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    git: NotRequired[Git]
    """For git, during this call only. It is never stored."""
    start_desktop: NotRequired[bool]
    """If false, the desktop starts with the first call that uses it. Default true."""


class Assignment(TypedDict):
    providerId: str
    generation: int


class Tenant(TypedDict):
    botId: str
    directory: str
    """Relative to `/home/box`."""
    display: str
    """The value of `DISPLAY`, such as `:1`."""


class Screen(TypedDict):
    width: int
    height: int


class Root(TypedDict):
    kind: str
    """From the layout. `bot-files` is a tenant's directory."""
    botId: NotRequired[str]
    """The owner of a Bot's root. By default the calling Bot."""
    projectId: NotRequired[str]
    packageId: NotRequired[str]
    rootId: NotRequired[str]


class Unsynced(TypedDict):
    root: NotRequired[Root]
    path: str
    """Empty where the whole root is meant."""
    reason: Literal["failed", "limit-exceeded", "displaced", "busy", "special", "ignored"]
    detail: str


class Sync(TypedDict):
    status: Literal["ok", "unavailable", "refused", "skipped"]
    """`refused`: trying again cannot help. `skipped`: the Computer is not running."""
    detail: str
    pulled: int
    """Written to the Computer from the store."""
    pushed: int
    """Stored from the Computer."""
    restored: int
    """Edits undone in read-only roots."""
    removed: int
    """Deletions carried, in either direction."""
    adopted: int
    """Found equal on both sides without having been agreed."""
    conflicts: int
    """Changed on both sides. The Computer's version is preserved in the store."""
    failures: int
    """Should have been carried, and were not."""
    leftOut: int
    """Ignored, or with nothing to store, such as a socket."""
    unsynced: list[Unsynced]
    """The first 100 failures, and as many of those left out."""


class ComputerOpenResult(TypedDict):
    attachmentId: str
    assignment: Assignment
    backendGeneration: int
    tenant: Tenant
    cwd: str
    """Where commands start."""
    screen: Screen
    sync: Sync
    """A full sync of the Bot's roots and the User's. Failures here may mean that files are missing."""
    capabilities: list[str]
    """What this Computer can do. On Kubernetes it lacks `pause` and `packages`."""


class Resources(TypedDict):
    memoryMiB: NotRequired[int]
    cpus: NotRequired[float]
    pids: NotRequired[int]
    shmMiB: NotRequired[int]
    diskMiB: NotRequired[int]


class Network(TypedDict):
    allow: Sequence[str]
    """Such as `example.com`, `*.example.com` or `example.com:22`. Without a port, 80 and 443."""


class Kubernetes(TypedDict):
    storageClass: NotRequired[str]
    nodeSelector: NotRequired[Mapping[str, str]]
    runtimeClass: NotRequired[str]


class Repository(TypedDict):
    url: Url
    ref: NotRequired[str]
    """By default the default branch."""
    name: NotRequired[str]
    """Its directory under `/workspace`. By default the URL's last part."""


class Configuration(TypedDict):
    image: NotRequired[str]
    packages: NotRequired[Sequence[str]]
    """Built into an image derived from `image`."""
    display: NotRequired[Screen]
    resources: NotRequired[Resources]
    network: NotRequired[Literal["none", "default"] | Network]
    """With `none` the Computer has only loopback. If this is left out, an earlier allow-list stays."""
    kubernetes: NotRequired[Kubernetes]
    """On a cluster, each replaces the provider's setting of that name."""
    timezone: NotRequired[str]
    locale: NotRequired[str]
    recording: NotRequired[bool]
    """Keep a timeline of each Bot's steps, with the screen."""
    environment: NotRequired[Mapping[str, str]]
    """For commands, processes and `setup`."""
    repositories: NotRequired[Sequence[Repository]]
    setup: NotRequired[str]
    """A Bash script, run as `box` after the checkouts."""


class ComputerAssignParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    provider_id: NotRequired[str]
    """By default the current provider, or else the default one."""
    configuration: NotRequired[Configuration]
    """The recipe. By default the current one is kept."""
    force: NotRequired[bool]
    """Go on even if some durable files could not be stored. If the old provider cannot run the Computer, move with only what is in the store. Default false."""


class ComputerAssignResult(TypedDict):
    providerId: str
    generation: int


class ComputerRebindParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ComputerRebindResult(TypedDict):
    backendGeneration: int


class ComputerGetParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    limit: NotRequired[int]
    """Default 20."""


class LastLoss(TypedDict):
    at: str
    cause: Literal["out-of-memory", "disk-full", "exited", "unresponsive", "vanished", "start-failed"]
    detail: str


class RecipeNetwork(TypedDict):
    allow: list[str]
    """Such as `example.com`, `*.example.com` or `example.com:22`. Without a port, 80 and 443."""


class RecipeKubernetes(TypedDict):
    storageClass: NotRequired[str]
    nodeSelector: NotRequired[dict[str, str]]
    runtimeClass: NotRequired[str]


class Recipe(TypedDict):
    image: NotRequired[str]
    packages: NotRequired[list[str]]
    """Built into an image derived from `image`."""
    display: NotRequired[Screen]
    resources: NotRequired[Resources]
    network: NotRequired[Literal["none", "default"] | RecipeNetwork]
    """With `none` the Computer has only loopback. If this is left out, an earlier allow-list stays."""
    kubernetes: NotRequired[RecipeKubernetes]
    """On a cluster, each replaces the provider's setting of that name."""
    timezone: NotRequired[str]
    locale: NotRequired[str]
    recording: NotRequired[bool]
    """Keep a timeline of each Bot's steps, with the screen."""
    repositories: NotRequired[list[Repository]]
    revision: int
    """Rises when the recipe changes."""
    digest: str
    environmentNames: list[str]
    hasSetup: bool
    matches: NotRequired[bool]
    """Whether the running backend was built from it. Absent while none runs."""


class ComputerGetResultTenant(TypedDict):
    botId: str
    directory: str
    """Relative to `/home/box`."""
    display: str
    """The value of `DISPLAY`, such as `:1`."""
    desktopRunning: bool


class Lease(TypedDict):
    id: str
    scope: Literal["bot", "desktop-gui"]
    botId: NotRequired[str]
    """For the scope `bot`."""
    viaBotId: NotRequired[str]
    """For the scope `desktop-gui`: the Bot at whose desktop it was taken."""
    ownerId: str
    holder: Literal["human", "agent"]
    suspendProcesses: bool
    ttlMs: int
    expiresAt: str


class HelpRequest(TypedDict):
    id: str
    botId: str
    reason: str
    expiresAt: str


class Problem(TypedDict):
    name: Literal["start", "recipe", "reprovision", "crash", "sync", "checkpoint"]
    message: str
    hint: NotRequired[str]
    at: NotRequired[str]


class ComputerGetResultSync(TypedDict):
    status: Literal["live", "failing", "stored", "unstored"]
    """`live` and `failing` while it has a backend. Otherwise, whether its last sync was whole."""
    detail: NotRequired[str]
    behindMs: NotRequired[int]
    """The age of the oldest change that may not be stored yet. Absent if no guest is there to tell."""


class Lineage(TypedDict):
    backendGeneration: int
    reason: Literal["provisioned", "woken", "recovered", "rebound", "reassigned", "reprovisioned", "restored", "updated", "forked"]
    recipeRevision: int
    at: str


class Attachment(TypedDict):
    attachmentId: str
    botId: str
    tokenId: str
    backendGeneration: int
    at: str


class Package(TypedDict):
    manager: Literal["apt", "pip", "npm"]
    name: str
    version: str


class Installed(TypedDict):
    packages: list[Package]
    """With their dependencies, except for npm."""
    paths: list[str]
    """The entries of `/opt` and `/usr/local/bin`."""
    edits: NotRequired[list[str]]
    """Packages' files in `/usr` that were edited. A new backend has the originals, and `~/.system/edits` the edited ones."""
    failure: NotRequired[str]
    """What could not be put back on this backend, and why."""


class Run(TypedDict):
    runId: str
    label: NotRequired[str]
    botId: str
    mode: Literal["read", "write"]
    isolation: Literal["shared", "isolated"]
    workspaceDir: str
    status: Literal["active", "finished", "failed", "cancelled"]
    reason: NotRequired[str]
    startedAt: str
    finishedAt: NotRequired[str]
    prunedAt: NotRequired[str]


class Checkpoint(TypedDict):
    checkpointId: str
    parentId: NotRequired[str]
    """The one that was last made or restored on the same Computer, apart from automatic ones."""
    label: NotRequired[str]
    reason: Literal["requested", "automatic", "destroy", "reprovision", "restore", "fork", "check", "drain", "move"]
    createdAt: str
    backendGeneration: int
    entries: int
    """Files, links and directories."""
    bytes: int
    storedBytes: int
    """What it added to the store."""
    skipped: int
    """FIFOs and sockets, which it cannot hold."""


class Reprovision(TypedDict):
    key: str
    status: Literal["running", "succeeded", "failed"]
    startedAt: str
    endedAt: NotRequired[str]
    checkpointId: NotRequired[str]
    backendGeneration: NotRequired[int]
    """The one that it committed."""
    error: NotRequired[ErrorBody]


class ComputerGetResult(TypedDict):
    computerId: str
    userId: str
    forkId: NotRequired[str]
    state: Literal["unprovisioned", "starting", "running", "paused", "updating", "stopping", "hibernated", "lost", "destroyed"]
    assignment: Assignment
    backendGeneration: int
    containerId: NotRequired[str]
    lastLoss: NotRequired[LastLoss]
    """Why a backend last ended without being asked to."""
    checkpointFailure: NotRequired[str]
    """Why the last automatic checkpoint failed, if it did."""
    recipe: Recipe
    connectivity: NotRequired[Literal["none", "direct", "gateway"]]
    """How its container reaches other hosts. Absent while it has none."""
    tenants: list[ComputerGetResultTenant]
    leases: list[Lease]
    helpRequests: list[HelpRequest]
    activeRuns: int
    problems: list[Problem]
    """What has failed and not worked since, and a crash in the last 24 hours."""
    sync: ComputerGetResultSync
    lineage: list[Lineage]
    """Newest first, as are the lists that follow."""
    attachments: list[Attachment]
    """Calls of `computer.open`."""
    installed: Installed
    """What has been added to the image. It is as last seen while the Computer sleeps."""
    runs: list[Run]
    checkpoints: NotRequired[list[Checkpoint]]
    """Absent while the store cannot be read."""
    reprovisions: list[Reprovision]


class ComputerListParams(CommonParams):
    limit: NotRequired[int]
    """Default 1000."""
    cursor: NotRequired[str]
    """The `cursor` of the page before."""
    awake: NotRequired[bool]
    """Only those that have a container, are in transition, or are in `userIds`. Default false."""
    user_ids: NotRequired[Sequence[str]]
    """Only these Users' Computers, beside those that `awake` gives."""


class Computer(TypedDict):
    computerId: str
    userId: str
    forkId: NotRequired[str]
    state: Literal["unprovisioned", "starting", "running", "paused", "updating", "stopping", "hibernated", "lost", "destroyed"]
    assignment: Assignment
    backendGeneration: int
    containerId: NotRequired[str]
    lastLoss: NotRequired[LastLoss]
    """Why a backend last ended without being asked to."""
    checkpointFailure: NotRequired[str]
    """Why the last automatic checkpoint failed, if it did."""
    recipe: Recipe
    connectivity: NotRequired[Literal["none", "direct", "gateway"]]
    """How its container reaches other hosts. Absent while it has none."""
    tenants: list[ComputerGetResultTenant]
    leases: list[Lease]
    helpRequests: list[HelpRequest]
    activeRuns: int
    problems: list[Problem]
    """What has failed and not worked since, and a crash in the last 24 hours."""
    sync: ComputerGetResultSync


class ComputerListResult(TypedDict):
    computers: list[Computer]
    cursor: NotRequired[str]
    """Absent on the last page."""


class ComputerHibernateParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    force: NotRequired[bool]
    """Go on even if some durable files could not be stored. Default false."""


class ComputerHibernateResult(TypedDict):
    state: Literal["unprovisioned", "starting", "running", "paused", "updating", "stopping", "hibernated", "lost", "destroyed"]


class ComputerDestroyParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    force: NotRequired[bool]
    """Go on even if some durable files could not be stored. Default false."""
    purge: NotRequired[bool]
    """Delete the User: files, checkpoints, forks, recipe, tokens, links and events. Default false."""


class ComputerDestroyResult(TypedDict):
    state: Literal["unprovisioned", "starting", "running", "paused", "updating", "stopping", "hibernated", "lost", "destroyed"]
    checkpointId: NotRequired[str]
    """Has the files that were on the volumes. Absent after a purge, if there were no files, or if `force` went on without them."""


class DesktopCloseParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class DesktopCloseResult(TypedDict):
    pass


class ComputerDoctorParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class Check(TypedDict):
    name: str
    status: Literal["pass", "fail"]
    detail: str


class Brand(TypedDict):
    brand: str
    version: str


class BrowserIdentity(TypedDict):
    userAgent: str
    webdriver: bool
    brands: list[Brand]


class ComputerDoctorResult(TypedDict):
    schemaVersion: Literal[2]
    generation: int
    """Of the backend."""
    capturedAt: str
    checks: list[Check]
    summary: str
    browserIdentity: NotRequired[BrowserIdentity]
    """Absent when no browser answered."""


class Region(TypedDict):
    x: int
    y: int
    width: int
    height: int


class ScreenCaptureParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    format: NotRequired[Literal["png", "jpeg", "webp"]]
    """Default \"png\"."""
    quality: NotRequired[int]
    """For JPEG and WebP. WebP at 100 is lossless; PNG always is. Default 80."""
    region: NotRequired[Region]
    """The part of the screen to capture, in display pixels."""
    window: NotRequired[bool]
    """Capture the window with the focus instead. Fails if the focus moves. Default false."""
    scale: NotRequired[float]
    """Shrink the image by this factor."""
    max_width: NotRequired[int]
    """Shrink the image to this width if it is wider."""
    fit: NotRequired[Screen]
    """Shrink or enlarge the image until it just fits this box, in place of `scale`."""
    cursor: NotRequired[bool]
    """Draw the pointer. Default false."""


class Target(TypedDict):
    app: NotRequired[str]
    """The window's class."""
    pid: NotRequired[int]
    windowId: NotRequired[int]
    """0 if no window has the focus."""


class Revision(TypedDict):
    backendGeneration: int
    """Rises on every rebind."""
    controlEpoch: int
    """Rises when a lease that covers the Bot begins or ends."""
    displayId: str
    """Changes when the Bot's X server restarts."""
    target: NotRequired[Target]
    """The top-level window with the focus. A dialog counts as its owner."""
    snapshotId: NotRequired[str]
    """The Bot's latest capture."""


class ScreenCaptureResult(TypedDict):
    bytes: builtins.bytes
    mediaType: str
    width: int
    height: int
    region: Region
    """The part of the screen that the image shows, in display pixels."""
    display: str
    capturedAt: str
    revision: Revision
    newDialog: NotRequired[str]
    """The title of a dialog that has come up by itself since the capture before."""


class ScreenWatchParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    format: NotRequired[Literal["png", "jpeg", "webp"]]
    """Default \"png\"."""
    quality: NotRequired[int]
    """For JPEG and WebP. WebP at 100 is lossless; PNG always is. Default 80."""
    max_fps: NotRequired[float]
    """Default 30."""
    motion_quality: NotRequired[int]
    """While large areas keep changing, send them as JPEG of this quality, and in `format` once they rest."""


class Rectangle(TypedDict):
    x: int
    y: int
    width: int
    height: int
    bytes: builtins.bytes


class ScreenWatchItem(TypedDict):
    key: bool
    """A key frame covers the whole screen. Any other is painted over the frame before it."""
    backendGeneration: int
    displayId: str
    width: int
    height: int
    mediaType: str
    capturedAt: str
    rectangles: list[Rectangle]


class ScreenPointerParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ScreenPointerItem(TypedDict):
    x: int
    """Of its image's top left corner."""
    y: int
    hotX: int
    """The point in the image that it points with."""
    hotY: int
    width: int
    height: int
    bytes: builtins.bytes
    """A PNG."""


class ScreenThumbnailParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    max_width: NotRequired[int]
    """Default 480."""


class ScreenThumbnailResult(TypedDict):
    bytes: NotRequired[builtins.bytes]


class MoveAction(TypedDict):
    type: Literal["move"]
    x: int
    y: int
    modifiers: NotRequired[Sequence[str]]
    """Keys to hold meanwhile, such as `shift`. Default []."""


class ClickAction(TypedDict):
    type: Literal["click"]
    x: int
    y: int
    button: NotRequired[Literal["left", "middle", "right", "back", "forward"]]
    """Default \"left\"."""
    count: NotRequired[int]
    """Default 1."""
    modifiers: NotRequired[Sequence[str]]
    """Keys to hold meanwhile, such as `shift`. Default []."""


class MouseDownAction(TypedDict):
    type: Literal["mouseDown"]
    button: NotRequired[Literal["left", "middle", "right", "back", "forward"]]
    """Default \"left\"."""


class MouseUpAction(TypedDict):
    type: Literal["mouseUp"]
    button: NotRequired[Literal["left", "middle", "right", "back", "forward"]]
    """Default \"left\"."""


class Path(TypedDict):
    x: int
    y: int


class DragAction(TypedDict):
    type: Literal["drag"]
    path: Sequence[Path]
    button: NotRequired[Literal["left", "middle", "right", "back", "forward"]]
    """Default \"left\"."""
    modifiers: NotRequired[Sequence[str]]
    """Keys to hold meanwhile, such as `shift`. Default []."""


class ScrollAction(TypedDict):
    type: Literal["scroll"]
    x: int
    y: int
    dx: NotRequired[int]
    """Default 0."""
    dy: NotRequired[int]
    """Default 0."""
    modifiers: NotRequired[Sequence[str]]
    """Keys to hold meanwhile, such as `shift`. Default []."""


class TypeAction(TypedDict):
    type: Literal["type"]
    text: str


class KeyAction(TypedDict):
    type: Literal["key"]
    keys: str
    repeat: NotRequired[int]
    """Default 1."""
    holdMs: NotRequired[int]
    """Default 0."""


class KeyDownAction(TypedDict):
    type: Literal["keyDown"]
    key: str


class KeyUpAction(TypedDict):
    type: Literal["keyUp"]
    key: str


class WaitAction(TypedDict):
    type: Literal["wait"]
    milliseconds: int


class OtherCapture(TypedDict):
    format: NotRequired[Literal["png", "jpeg", "webp"]]
    """Default \"png\"."""
    quality: NotRequired[int]
    """For JPEG and WebP. WebP at 100 is lossless; PNG always is. Default 80."""
    region: NotRequired[Region]
    """The part of the screen to capture, in display pixels."""
    window: NotRequired[bool]
    """Capture the window with the focus instead. Fails if the focus moves. Default false."""
    scale: NotRequired[float]
    """Shrink the image by this factor."""
    maxWidth: NotRequired[int]
    """Shrink the image to this width if it is wider."""
    fit: NotRequired[Screen]
    """Shrink or enlarge the image until it just fits this box, in place of `scale`."""
    cursor: NotRequired[bool]
    """Draw the pointer. Default false."""
    quietMs: NotRequired[int]
    """The screen has settled once nothing is drawn for this long. Default 60."""
    timeoutMs: NotRequired[int]
    """Then the wait ends, settled or not. Default 2000."""


class OtherSettle(TypedDict):
    quietMs: NotRequired[int]
    """The screen has settled once nothing is drawn for this long. Default 60."""
    timeoutMs: NotRequired[int]
    """Then the wait ends, settled or not. Default 2000."""


class InputActParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    actions: Sequence[MoveAction | ClickAction | MouseDownAction | MouseUpAction | DragAction | ScrollAction | TypeAction | KeyAction | KeyDownAction | KeyUpAction | WaitAction]
    app: NotRequired[str]
    """Refuse unless this matches the class or title of the focused window."""
    capture: NotRequired[bool | OtherCapture]
    """`true`, or options: also capture the screen once it has settled."""
    settle: NotRequired[bool | OtherSettle]
    """`true`, or options: answer once the screen has settled, as `capture` does."""


class InputActResult(TypedDict):
    actionsRun: int
    revision: Revision
    capture: NotRequired[ScreenCaptureResult]
    changed: NotRequired[bool]
    """With `capture`: whether more than a caret differs from before the batch."""
    settled: NotRequired[bool]
    """With `capture` or `settle`: false if the screen was still changing at the deadline."""


class InputPointerParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class InputPointerResult(TypedDict):
    x: int
    y: int


class InputFieldParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class InputFieldResult(TypedDict):
    field: NotRequired[Region]


class WindowListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class Window(TypedDict):
    windowId: int
    title: str
    app: str
    """The window's class."""
    pid: NotRequired[int]
    x: int
    y: int
    width: int
    height: int
    focused: bool
    minimized: NotRequired[bool]
    """It is not on the screen. `window.focus` brings it back."""
    transientFor: NotRequired[int]
    """The window that this one is a dialog of."""


class WindowListResult(TypedDict):
    windows: list[Window]


class WindowFocusParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    window_id: int


class WindowFocusResult(TypedDict):
    revision: Revision


class ClipboardReadParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ClipboardReadResult(TypedDict):
    text: str


class ClipboardWatchParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ClipboardWatchItem(TypedDict):
    text: str
    """Empty if what was copied is no text, or is too large."""


class ClipboardWriteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    text: str
    leave: NotRequired[bool]
    """Under a human's lease: the text stays for the Bot after the hand-back. Default false."""


class ClipboardWriteResult(TypedDict):
    pass


class DesktopSnapshotParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    window_id: NotRequired[int]
    """By default the window with the focus."""
    view: NotRequired[Literal["page", "viewport", "changes", "none"]]
    """All, what is in view, what has changed since this caller's last snapshot, or nothing. Default \"page\"."""
    max_characters: NotRequired[int]
    """Of the snapshot, and of the text. Default 40000."""
    find: NotRequired[str]
    """Only the lines with these words, wherever they are."""
    offset: NotRequired[int]
    """How many lines to skip: `nextOffset` of the last answer. Default 0."""
    depth: NotRequired[int]
    """How many levels to print."""
    interactive: NotRequired[bool]
    """Only headings and what can be clicked or filled. Default false."""
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""


class DesktopSnapshotResult(TypedDict):
    accessibilitySnapshot: str
    """Passwords are masked."""
    text: NotRequired[str]
    truncated: bool
    nextOffset: NotRequired[int]
    """The `offset` at which a truncated snapshot or text goes on."""
    window: NotRequired[Window]
    revision: Revision
    newDialog: NotRequired[str]
    """The title of a dialog that has come up by itself since the last look."""


class DesktopPerformParamsClickAction(TypedDict):
    type: Literal["click"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    button: NotRequired[Literal["left", "middle", "right"]]
    """Default \"left\"."""
    count: NotRequired[int]
    """Default 1."""


class FillAction(TypedDict):
    type: Literal["fill"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    text: str


class SelectAction(TypedDict):
    type: Literal["select"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    options: Sequence[str]
    """By name."""


class FocusAction(TypedDict):
    type: Literal["focus"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""


class TextAction(TypedDict):
    type: Literal["text"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    offset: NotRequired[int]
    """How many characters to skip. Default 0."""


class DesktopPerformParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    window_id: NotRequired[int]
    """By default the window with the focus."""
    view: NotRequired[Literal["page", "viewport", "changes", "none"]]
    """All, what is in view, what has changed since this caller's last snapshot, or nothing. Default \"page\"."""
    max_characters: NotRequired[int]
    """Of the snapshot, and of the text. Default 40000."""
    action: DesktopPerformParamsClickAction | FillAction | SelectAction | FocusAction | TextAction


class DesktopPerformResult(TypedDict):
    accessibilitySnapshot: str
    """Passwords are masked."""
    text: NotRequired[str]
    truncated: bool
    nextOffset: NotRequired[int]
    """The `offset` at which a truncated snapshot or text goes on."""
    window: NotRequired[Window]
    revision: Revision
    newDialog: NotRequired[str]
    """The title of a dialog that has come up by itself since the last look."""


class SnapshotAction(TypedDict):
    type: Literal["snapshot"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    find: NotRequired[str]
    """Only the lines with these words, wherever they are."""
    offset: NotRequired[int]
    """How many lines to skip: `nextOffset` of the last answer. Default 0."""
    depth: NotRequired[int]
    """How many levels to print."""
    interactive: NotRequired[bool]
    """Only headings and what can be clicked or filled. Default false."""


class NavigateAction(TypedDict):
    type: Literal["navigate"]
    url: str


class BackAction(TypedDict):
    type: Literal["back"]


class ForwardAction(TypedDict):
    type: Literal["forward"]


class ReloadAction(TypedDict):
    type: Literal["reload"]


class BrowserPerformParamsClickAction(TypedDict):
    type: Literal["click"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    x: NotRequired[float]
    """In the viewport, in the page's pixels."""
    y: NotRequired[float]
    """In the viewport, in the page's pixels."""
    button: NotRequired[Literal["left", "middle", "right"]]
    """Default \"left\"."""
    count: NotRequired[int]
    """Default 1."""
    modifiers: NotRequired[Sequence[str]]
    """Keys to hold meanwhile, such as `shift`. Default []."""


class HoverAction(TypedDict):
    type: Literal["hover"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    x: NotRequired[float]
    """In the viewport, in the page's pixels."""
    y: NotRequired[float]
    """In the viewport, in the page's pixels."""


class To(TypedDict):
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    x: NotRequired[float]
    """In the viewport, in the page's pixels."""
    y: NotRequired[float]
    """In the viewport, in the page's pixels."""


class Via(TypedDict):
    x: float
    y: float


class BrowserPerformParamsDragAction(TypedDict):
    type: Literal["drag"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    x: NotRequired[float]
    """In the viewport, in the page's pixels."""
    y: NotRequired[float]
    """In the viewport, in the page's pixels."""
    to: NotRequired[To]
    dx: NotRequired[int]
    """Default 0."""
    dy: NotRequired[int]
    """In pixels. Default 0."""
    via: NotRequired[Sequence[Via]]
    """Points on the way. Default []."""
    modifiers: NotRequired[Sequence[str]]
    """Keys to hold meanwhile, such as `shift`. Default []."""


class MouseAction(TypedDict):
    type: Literal["mouse"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    x: NotRequired[float]
    """In the viewport, in the page's pixels."""
    y: NotRequired[float]
    """In the viewport, in the page's pixels."""
    button: NotRequired[Literal["left", "middle", "right"]]
    """Default \"left\"."""
    down: bool
    """Press the button, or release it."""


class BrowserPerformParamsScrollAction(TypedDict):
    type: Literal["scroll"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    x: NotRequired[float]
    """In the viewport, in the page's pixels."""
    y: NotRequired[float]
    """In the viewport, in the page's pixels."""
    dx: NotRequired[int]
    """Default 0."""
    dy: NotRequired[int]
    """In pixels. Default 0."""


class BrowserPerformParamsFillAction(TypedDict):
    type: Literal["fill"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    text: str


class BrowserPerformParamsTypeAction(TypedDict):
    type: Literal["type"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    text: str


class CheckAction(TypedDict):
    type: Literal["check"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    checked: NotRequired[bool]
    """Default true."""


class BrowserPerformParamsSelectAction(TypedDict):
    type: Literal["select"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    options: Sequence[str]
    """Labels or values."""


class UploadAction(TypedDict):
    type: Literal["upload"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    paths: Sequence[str]
    """On the Computer, absolute or relative to the Bot's directory."""


class PressAction(TypedDict):
    type: Literal["press"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    key: str
    """Such as `Enter` or `ctrl+a`."""
    count: NotRequired[int]
    """Default 1."""
    holdMs: NotRequired[int]
    """Default 0."""


class BrowserPerformParamsTextAction(TypedDict):
    type: Literal["text"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    offset: NotRequired[int]
    """How many characters to skip. Default 0."""


class ConsoleAction(TypedDict):
    type: Literal["console"]


class RequestsAction(TypedDict):
    type: Literal["requests"]
    all: NotRequired[bool]
    """Also those that succeeded. Default false."""


class EvaluateAction(TypedDict):
    type: Literal["evaluate"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    script: str


class ScreenshotAction(TypedDict):
    type: Literal["screenshot"]
    ref: NotRequired[str]
    """From an `accessibilitySnapshot`."""
    role: NotRequired[str]
    name: NotRequired[str]
    """Any part of the name or the text, in any case."""
    exact: NotRequired[bool]
    """The name must be whole, and in the same case. Default false."""
    label: NotRequired[str]
    """A field's label, or else its placeholder."""
    fullPage: NotRequired[bool]
    """Default false."""
    region: NotRequired[Region]
    """Of the viewport."""
    maxWidth: NotRequired[int]
    maxHeight: NotRequired[int]


class PdfAction(TypedDict):
    type: Literal["pdf"]


class BrowserPerformParamsWaitAction(TypedDict):
    type: Literal["wait"]
    milliseconds: NotRequired[int]
    text: NotRequired[str]
    """Wait until this is visible."""


class DialogAction(TypedDict):
    type: Literal["dialog"]
    accept: NotRequired[bool]
    text: NotRequired[str]
    """For a prompt."""
    username: NotRequired[str]
    password: NotRequired[str]
    button: NotRequired[str]
    """One of the `buttons` in `blockedBy`."""


class NewTabAction(TypedDict):
    type: Literal["newTab"]
    url: NotRequired[str]


class SelectTabAction(TypedDict):
    type: Literal["selectTab"]
    tabId: str
    """From `tabs` in any answer."""


class CloseTabAction(TypedDict):
    type: Literal["closeTab"]
    tabId: NotRequired[str]
    """From `tabs` in any answer."""


class BrowserPerformParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    action: NotRequired[SnapshotAction | NavigateAction | BackAction | ForwardAction | ReloadAction | BrowserPerformParamsClickAction | HoverAction | BrowserPerformParamsDragAction | MouseAction | BrowserPerformParamsScrollAction | BrowserPerformParamsFillAction | BrowserPerformParamsTypeAction | CheckAction | BrowserPerformParamsSelectAction | UploadAction | PressAction | BrowserPerformParamsTextAction | ConsoleAction | RequestsAction | EvaluateAction | ScreenshotAction | PdfAction | BrowserPerformParamsWaitAction | DialogAction | NewTabAction | SelectTabAction | CloseTabAction]
    actions: NotRequired[Sequence[SnapshotAction | NavigateAction | BackAction | ForwardAction | ReloadAction | BrowserPerformParamsClickAction | HoverAction | BrowserPerformParamsDragAction | MouseAction | BrowserPerformParamsScrollAction | BrowserPerformParamsFillAction | BrowserPerformParamsTypeAction | CheckAction | BrowserPerformParamsSelectAction | UploadAction | PressAction | BrowserPerformParamsTextAction | ConsoleAction | RequestsAction | EvaluateAction | ScreenshotAction | PdfAction | BrowserPerformParamsWaitAction | DialogAction | NewTabAction | SelectTabAction | CloseTabAction]]
    """In order, until one fails."""
    timeout_ms: NotRequired[int]
    """For each action. By default 5 s for an element, and 30 s for a page, a script or a wait."""
    view: NotRequired[Literal["page", "viewport", "changes", "none"]]
    """All, what is in view, what has changed since this caller's last snapshot, or nothing. Default \"page\"."""
    max_characters: NotRequired[int]
    """Of the snapshot, and of the text. Default 40000."""


class Image(TypedDict):
    bytes: builtins.bytes
    width: int
    height: int
    scale: float
    """Its pixels for one of the page."""


class Dialog(TypedDict):
    type: Literal["alert", "confirm", "prompt", "beforeunload"]
    message: str
    defaultText: NotRequired[str]


class Tab(TypedDict):
    tabId: str
    url: str
    title: str
    current: bool
    crashed: bool
    dialog: NotRequired[Dialog]


class Download(TypedDict):
    id: str
    url: str
    state: Literal["running", "completed", "failed"]
    name: str
    path: NotRequired[str]
    """Absolute, once it is completed."""
    receivedBytes: float
    detail: NotRequired[str]
    """Why it failed, where that is known."""


class BlockedBy(TypedDict):
    type: Literal["fileChooser", "print", "signIn", "other"]
    title: str
    message: str
    buttons: list[str]


class BrowserPerformResult(TypedDict):
    url: str
    title: str
    accessibilitySnapshot: str
    """Passwords are masked."""
    text: NotRequired[str]
    truncated: bool
    nextOffset: NotRequired[int]
    """The `offset` at which a truncated snapshot or text goes on."""
    image: NotRequired[Image]
    """A PNG, from `screenshot`."""
    busy: bool
    """The action ran, but the page then gave no snapshot in time."""
    httpStatus: NotRequired[int]
    """Of a navigation."""
    dialog: NotRequired[Dialog]
    """Open in this tab, until the `dialog` action answers it."""
    tabs: list[Tab]
    downloads: list[Download]
    """The latest, oldest first."""
    blockedBy: NotRequired[BlockedBy]
    """A prompt of the browser's own, until `dialog` or `upload` answers it."""
    revision: Revision


class BrowserDevtoolsParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class BrowserDevtoolsItem(TypedDict):
    bytes: builtins.bytes


class BrowserConfigureParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    shared_logins: NotRequired[bool]
    """Its own logins begin empty, and are deleted when it shares again."""


class BrowserConfigureResult(TypedDict):
    sharedLogins: bool


class BrowserClearLoginsParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class BrowserClearLoginsResult(TypedDict):
    pass


class ExecRunParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    command: NotRequired[str]
    """A Bash command. Give this or `executable`."""
    executable: NotRequired[str]
    """Run without a shell, and found through `PATH`."""
    args: NotRequired[Sequence[str]]
    strict: NotRequired[bool]
    """Run `command` with `-e` and `pipefail`. Default true."""
    cwd: NotRequired[str]
    """Absolute, from `~`, or relative to the default cwd."""
    env: NotRequired[Mapping[str, str]]
    """Default {}."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""
    git: NotRequired[Git]
    """For git, during this call only. It is never stored."""
    stdin_text: NotRequired[str]
    """The standard input, as text."""
    stdin: NotRequired[bytes]
    """In JSON this is base64, even if it looks like a word. For text, use `stdinText`."""
    timeout_ms: NotRequired[int]
    """Then the command and all that it started are killed. Default 120000."""
    max_output_bytes: NotRequired[int]
    """For each of stdout and stderr. The rest is counted and dropped. Default 1048576."""
    stream: NotRequired[bool]
    """Also send the output as items, as it comes. Default false."""


class ExecRunItem(TypedDict):
    stream: Literal["stdout", "stderr"]
    bytes: builtins.bytes


class ExecRunResult(TypedDict):
    exitCode: int
    """128 plus the number of the signal, if one ended the command."""
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""
    hint: NotRequired[str]
    """What the exit code means, where that is easy to miss."""
    stdout: bytes
    stderr: bytes
    stdoutBytes: int
    """How much was written, kept or not."""
    stderrBytes: int
    outputTruncated: bool
    laterOutputPath: NotRequired[str]
    """The command left a process running. What that prints from now on goes to this file."""
    refusedHosts: NotRequired[list[str]]
    """What the gateway refused to the Computer's commands while this one ran, as `host:port`."""
    timedOut: bool
    cwd: str


class ProcessLaunchParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    process_id: str
    """The Bot's own name for it."""
    command: str
    strict: NotRequired[bool]
    """Run `command` with `-e` and `pipefail`. Default true."""
    cwd: NotRequired[str]
    """Absolute, from `~`, or relative to the default cwd."""
    env: NotRequired[Mapping[str, str]]
    """Default {}."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""
    restart: NotRequired[bool]
    """Start it again on each new backend, and if it fails, until it is stopped. Default false."""
    keep_awake_ms: NotRequired[int]
    """While it runs, and for at most this long, the Computer does not count as idle."""


class ProcessLaunchResult(TypedDict):
    processId: str
    pid: int
    logPath: str
    """Its stdout and stderr, on the Computer."""
    generation: int
    """The backend generation that it was launched under."""
    cwd: str
    startedAt: str


class ProcessInspectParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    process_id: str
    tail_bytes: NotRequired[int]
    """Default 8192."""
    since: NotRequired[str]
    """The `cursor` of an earlier answer. Only what was printed after it counts."""


class ProcessInspectResult(TypedDict):
    processId: str
    pid: int
    logPath: str
    """Its stdout and stderr, on the Computer."""
    generation: int
    """The backend generation that it was launched under."""
    cwd: str
    startedAt: str
    status: Literal["running", "exited", "unknown"]
    """`unknown`: its backend went without an exit on record."""
    alive: bool
    paused: bool
    """It is alive but frozen: its Computer is paused, or a takeover or a signal has stopped it."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""
    hint: NotRequired[str]
    """What the exit code means, where that is easy to miss."""
    restart: NotRequired[bool]
    """It will be started again if it fails, and on each new backend."""
    logTail: str
    cursor: str
    skippedBytes: int
    """How much output lies before `logTail`, and after `since`."""


class ProcessWaitParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    process_id: str
    tail_bytes: NotRequired[int]
    """Default 8192."""
    since: NotRequired[str]
    """The `cursor` of an earlier answer. Only what was printed after it counts."""
    pattern: NotRequired[str]
    """A regular expression, in which `^` and `$` match at each line."""
    timeout_ms: NotRequired[int]
    """Then it is reported as it is, and goes on running. Default 30000."""


class ProcessWaitResult(TypedDict):
    processId: str
    pid: int
    logPath: str
    """Its stdout and stderr, on the Computer."""
    generation: int
    """The backend generation that it was launched under."""
    cwd: str
    startedAt: str
    status: Literal["running", "exited", "unknown"]
    """`unknown`: its backend went without an exit on record."""
    alive: bool
    paused: bool
    """It is alive but frozen: its Computer is paused, or a takeover or a signal has stopped it."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""
    hint: NotRequired[str]
    """What the exit code means, where that is easy to miss."""
    restart: NotRequired[bool]
    """It will be started again if it fails, and on each new backend."""
    logTail: str
    cursor: str
    skippedBytes: int
    """How much output lies before `logTail`, and after `since`."""
    matched: NotRequired[bool]
    """Absent without a pattern, and if the Computer is asleep."""
    timedOut: bool


class ProcessListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class Process(TypedDict):
    processId: str
    pid: int
    logPath: str
    """Its stdout and stderr, on the Computer."""
    generation: int
    """The backend generation that it was launched under."""
    cwd: str
    startedAt: str
    status: Literal["running", "exited", "unknown"]
    """`unknown`: its backend went without an exit on record."""
    alive: bool
    paused: bool
    """It is alive but frozen: its Computer is paused, or a takeover or a signal has stopped it."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""
    hint: NotRequired[str]
    """What the exit code means, where that is easy to miss."""
    restart: NotRequired[bool]
    """It will be started again if it fails, and on each new backend."""


class ProcessListResult(TypedDict):
    processes: list[Process]


class ProcessStopParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    process_id: str
    tail_bytes: NotRequired[int]
    """Default 8192."""
    since: NotRequired[str]
    """The `cursor` of an earlier answer. Only what was printed after it counts."""
    grace_ms: NotRequired[int]
    """The time between SIGTERM and SIGKILL. Default 5000."""


class ProcessStopResult(TypedDict):
    processId: str
    pid: int
    logPath: str
    """Its stdout and stderr, on the Computer."""
    generation: int
    """The backend generation that it was launched under."""
    cwd: str
    startedAt: str
    status: Literal["running", "exited", "unknown"]
    """`unknown`: its backend went without an exit on record."""
    alive: bool
    paused: bool
    """It is alive but frozen: its Computer is paused, or a takeover or a signal has stopped it."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""
    hint: NotRequired[str]
    """What the exit code means, where that is easy to miss."""
    restart: NotRequired[bool]
    """It will be started again if it fails, and on each new backend."""
    logTail: str
    cursor: str
    skippedBytes: int
    """How much output lies before `logTail`, and after `since`."""


class TerminalOpenParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    terminal_id: str
    """The Bot's own name for it."""
    command: NotRequired[str]
    """By default an interactive Bash."""
    cols: NotRequired[int]
    """Default 100."""
    rows: NotRequired[int]
    """Default 30."""
    cwd: NotRequired[str]
    """Absolute, from `~`, or relative to the default cwd."""
    env: NotRequired[Mapping[str, str]]
    """Default {}."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""


class TerminalOpenResult(TypedDict):
    terminalId: str
    pid: int
    cwd: str
    """Where it was started."""
    startedAt: str
    cols: int
    rows: int
    status: Literal["running", "exited"]
    foreground: NotRequired[str]
    """The program that gets the input, such as `bash` or `nano`."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""


class TerminalWriteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    terminal_id: str
    """The Bot's own name for it."""
    scrollback: NotRequired[int]
    """Also this many rows that have scrolled off. Default 0."""
    pattern: NotRequired[str]
    """Wait until the text matches this regular expression."""
    timeout_ms: NotRequired[int]
    """Then the screen is given as it is. Default 10000."""
    text: NotRequired[str]
    """A line end is the Enter key."""
    keys: NotRequired[str | Sequence[str]]
    """Such as `ctrl+c`, or `[\"Up\", \"Enter\"]`. They follow the text."""
    quiet_ms: NotRequired[int]
    """Default 200."""


class Cursor(TypedDict):
    row: int
    col: int


class TerminalWriteResult(TypedDict):
    terminalId: str
    pid: int
    cwd: str
    """Where it was started."""
    startedAt: str
    cols: int
    rows: int
    status: Literal["running", "exited"]
    foreground: NotRequired[str]
    """The program that gets the input, such as `bash` or `nano`."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""
    screen: str
    """The rows as they are shown, without trailing blanks."""
    cursor: Cursor
    """From 0, at the top left of the screen proper."""
    settled: NotRequired[bool]
    """Nothing was printed for `quietMs`, and the foreground program is waiting."""
    matched: NotRequired[bool]
    """Whether `pattern` is on the screen."""


class TerminalReadParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    terminal_id: str
    """The Bot's own name for it."""
    scrollback: NotRequired[int]
    """Also this many rows that have scrolled off. Default 0."""
    pattern: NotRequired[str]
    """Wait until the text matches this regular expression."""
    timeout_ms: NotRequired[int]
    """Then the screen is given as it is. Default 10000."""


class TerminalReadResult(TypedDict):
    terminalId: str
    pid: int
    cwd: str
    """Where it was started."""
    startedAt: str
    cols: int
    rows: int
    status: Literal["running", "exited"]
    foreground: NotRequired[str]
    """The program that gets the input, such as `bash` or `nano`."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""
    screen: str
    """The rows as they are shown, without trailing blanks."""
    cursor: Cursor
    """From 0, at the top left of the screen proper."""
    settled: NotRequired[bool]
    """Nothing was printed for `quietMs`, and the foreground program is waiting."""
    matched: NotRequired[bool]
    """Whether `pattern` is on the screen."""


class TerminalAttachParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    terminal_id: str
    """The Bot's own name for it."""


class TerminalAttachItem(TypedDict):
    bytes: builtins.bytes


class TerminalResizeParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    terminal_id: str
    """The Bot's own name for it."""
    cols: int
    rows: int


class TerminalResizeResult(TypedDict):
    terminalId: str
    pid: int
    cwd: str
    """Where it was started."""
    startedAt: str
    cols: int
    rows: int
    status: Literal["running", "exited"]
    foreground: NotRequired[str]
    """The program that gets the input, such as `bash` or `nano`."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""


class TerminalListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class TerminalListResult(TypedDict):
    terminals: list[TerminalOpenResult]


class TerminalCloseParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    terminal_id: str
    """The Bot's own name for it."""


class TerminalCloseResult(TypedDict):
    terminalId: str
    pid: int
    cwd: str
    """Where it was started."""
    startedAt: str
    cols: int
    rows: int
    status: Literal["running", "exited"]
    foreground: NotRequired[str]
    """The program that gets the input, such as `bash` or `nano`."""
    exitCode: NotRequired[int]
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""


class FileReadParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    path: str
    """Absolute, from `~`, or relative to the default cwd."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""
    offset: NotRequired[int]
    """Default 0."""
    length: NotRequired[int]
    """By default, to the end."""
    stream: NotRequired[bool]
    """Send the bytes as items instead. Needed for more than 16 MiB. Default false."""


class FileReadItem(TypedDict):
    bytes: builtins.bytes


class FileReadResult(TypedDict):
    path: str
    """Absolute."""
    size: int
    """Of the whole file."""
    mode: int
    bytes: builtins.bytes


class FileWriteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    path: str
    """Absolute, from `~`, or relative to the default cwd."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""
    text: NotRequired[str]
    bytes: NotRequired[builtins.bytes]
    """In JSON this is base64, even if it looks like a word. For text, use `text`."""
    type: NotRequired[Literal["file", "symlink", "directory"]]
    """A link's content is its target. A directory has none. Default \"file\"."""
    replace: NotRequired[bool]
    """Replace a link or a read-only file at the path, which is otherwise followed or refused. Default false."""
    offset: NotRequired[int]
    """Write in place at this position instead, and keep the rest."""
    mode: NotRequired[int]
    """By default it stays as it is."""


class FileWriteResult(TypedDict):
    path: str
    """Absolute."""
    size: int
    """Of the whole file."""


class FileEditParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    path: str
    """Absolute, from `~`, or relative to the default cwd."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""
    old_text: str
    """It must be there exactly once, unless `all` is set."""
    new_text: str
    all: NotRequired[bool]
    """Default false."""


class FileEditResult(TypedDict):
    path: str
    """Absolute."""
    size: int
    """Of the whole file."""
    replaced: int
    line: int
    """Of the first, from 1."""


class FileListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    path: NotRequired[str]
    """Absolute, from `~`, or relative to the default cwd. Default \".\"."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""
    offset: NotRequired[int]
    """Entries to skip. Default 0."""
    length: NotRequired[int]
    """Default 1000."""


class Entry(TypedDict):
    name: str
    type: Literal["file", "directory", "symlink", "other"]
    size: int
    mode: int
    modifiedAt: str
    target: NotRequired[str]
    """Of a link."""


class FileListResult(TypedDict):
    path: str
    """Absolute."""
    mode: int
    total: int
    entries: list[Entry]


class PortOpenParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    port: int
    text: NotRequired[str]
    """Sent first."""
    bytes: NotRequired[builtins.bytes]
    """In JSON this is base64, even if it looks like a word. For text, use `text`."""


class PortOpenItem(TypedDict):
    bytes: builtins.bytes


class NetworkConfigureParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    allow: Sequence[str] | None
    """Such as `example.com`, `*.example.com` or `example.com:22`. Without a port, 80 and 443. `null` lifts the list."""


class NetworkConfigureResult(TypedDict):
    network: Literal["none", "default"] | RecipeNetwork
    rebound: bool
    """The Computer needed a new container, to go through the gateway."""


class NetworkLogParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class NetworkLogResultEntry(TypedDict):
    host: str
    port: int
    allowed: bool
    reason: NotRequired[Literal["not_listed", "private_address", "no_internet", "other_name", "wrong_protocol", "too_many_connections"]]
    """Why it was refused."""
    failure: NotRequired[str]
    """Why the last connection to an allowed host could not be made."""
    connections: int
    sentBytes: int
    receivedBytes: int
    firstAt: str
    lastAt: str


class NetworkLogResult(TypedDict):
    entries: list[NetworkLogResultEntry]
    """One for each host, port and verdict. The latest come first."""


class SecretSetParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    name: str
    value: str
    hosts: Sequence[str]
    """As in an allow-list. Without a port, 443."""


class SecretSetResult(TypedDict):
    name: str
    hosts: list[str]
    placeholder: str
    """What the variable holds. It stays the same when the secret's value changes."""
    updatedAt: str
    rebound: bool
    """The Computer needed a new container, to go through the gateway."""


class SecretListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class Secret(TypedDict):
    name: str
    hosts: list[str]
    placeholder: str
    """What the variable holds. It stays the same when the secret's value changes."""
    updatedAt: str


class SecretListResult(TypedDict):
    secrets: list[Secret]


class SecretDeleteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    name: str


class SecretDeleteResult(TypedDict):
    pass


class PreviewOpenParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    port: NotRequired[int]
    """Of a server that speaks HTTP. That needs the scope `exec`."""
    path: NotRequired[str]
    """Of a file, as in `file.read`. That needs the scope `files`."""
    run_id: NotRequired[str]
    """Work in this run's directory, and refuse a `cwd` or a write outside it."""
    ttl_ms: NotRequired[int]
    """Default 3600000."""


class PreviewOpenResult(TypedDict):
    id: str
    url: str
    """Its host name is its secret. Whoever has it can use it."""
    botId: str
    port: NotRequired[int]
    path: NotRequired[str]
    """Absolute."""
    expiresAt: str
    message: NotRequired[str]
    """Why the link may not work for its reader."""


class PreviewListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class Preview(TypedDict):
    id: str
    url: str
    """Its host name is its secret. Whoever has it can use it."""
    botId: str
    port: NotRequired[int]
    path: NotRequired[str]
    """Absolute."""
    expiresAt: str


class PreviewListResult(TypedDict):
    previews: list[Preview]


class PreviewRevokeParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    id: str


class PreviewRevokeResult(TypedDict):
    pass


class ControlAcquireParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    scope: NotRequired[Literal["bot", "desktop-gui"]]
    """One Bot's desktop, or all of the User's. Default \"bot\"."""
    owner_id: str
    """Shown to those whom the lease keeps out."""
    holder: Literal["human", "agent"]
    ttl_ms: NotRequired[int]
    """Default 90000."""
    suspend_processes: NotRequired[bool]
    """Stop the background processes in its scope meanwhile. Default false."""


class ControlAcquireResult(TypedDict):
    id: str
    scope: Literal["bot", "desktop-gui"]
    botId: NotRequired[str]
    """For the scope `bot`."""
    viaBotId: NotRequired[str]
    """For the scope `desktop-gui`: the Bot at whose desktop it was taken."""
    ownerId: str
    holder: Literal["human", "agent"]
    suspendProcesses: bool
    ttlMs: int
    expiresAt: str


class ControlRenewParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    ttl_ms: NotRequired[int]
    """By default the lease's own."""


class ControlRenewResult(TypedDict):
    id: str
    scope: Literal["bot", "desktop-gui"]
    botId: NotRequired[str]
    """For the scope `bot`."""
    viaBotId: NotRequired[str]
    """For the scope `desktop-gui`: the Bot at whose desktop it was taken."""
    ownerId: str
    holder: Literal["human", "agent"]
    suspendProcesses: bool
    ttlMs: int
    expiresAt: str


class ControlReleaseParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    force: NotRequired[bool]
    """Needs the scope `admin`. Without `leaseId`, ends every lease that covers `botId`, or the User. Default false."""


class ControlReleaseResult(TypedDict):
    released: int
    """How many leases ended."""


class ControlRequestParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    reason: str
    timeout_ms: int
    wait: NotRequired[bool]
    """If false, answer at once. The request then outlives the call, and a restart of the daemon. Default true."""


class ControlRequestResult(TypedDict):
    outcome: Literal["handed-back", "expired", "unanswered", "withdrawn", "pending"]
    """`expired`: a human came, but the lease or the time ran out before a hand-back."""
    requestId: str


class ControlAwaitRequestParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    request_id: str
    timeout_ms: NotRequired[int]
    """Then the outcome is `pending`."""


class ControlAwaitRequestResult(TypedDict):
    outcome: Literal["handed-back", "expired", "unanswered", "withdrawn", "pending"]
    """`expired`: a human came, but the lease or the time ran out before a hand-back."""


class ControlWithdrawRequestParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    request_id: str


class ControlWithdrawRequestResult(TypedDict):
    outcome: Literal["handed-back", "expired", "unanswered", "withdrawn", "pending"]
    """`expired`: a human came, but the lease or the time ran out before a hand-back."""


class ViewerOpenParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    control: NotRequired[bool]
    """Whether it may take over. That needs the scope `human`. Default false."""
    scope: NotRequired[Literal["bot", "desktop-gui"]]
    """Of the lease that it takes. Default \"desktop-gui\"."""
    ttl_ms: NotRequired[int]
    """Default 3600000."""
    name: NotRequired[str]
    """Of the person, for those whom their lease keeps out."""


class ViewerOpenResult(TypedDict):
    id: str
    url: str
    """Its secret is in the fragment, which a browser sends nowhere."""
    expiresAt: str
    message: NotRequired[str]
    """Why the desktop cannot be seen just now."""


class ViewerRenewParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    id: str
    ttl_ms: NotRequired[int]
    """Default 3600000."""


class ViewerRenewResult(TypedDict):
    id: str
    url: str
    """Its secret is in the fragment, which a browser sends nowhere."""
    expiresAt: str
    message: NotRequired[str]
    """Why the desktop cannot be seen just now."""


class ViewerRevokeParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    id: str


class ViewerRevokeResult(TypedDict):
    pass


class PresenceConnectParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    control: NotRequired[bool]
    """Whether it may take over. That needs the scope `human`. Default false."""
    scope: NotRequired[Literal["bot", "desktop-gui"]]
    """Of the lease that it takes. Default \"desktop-gui\"."""
    ttl_ms: NotRequired[int]
    """Default 3600000."""
    name: NotRequired[str]
    """Of the person, for those whom their lease keeps out."""
    progress: NotRequired[bool]
    """Send each state that the Computer passes as an item. Default false."""
    wait_ms: NotRequired[int]
    """For an update, an engine or a place on the host. After that the link comes with a `message`. Default 120000."""


class PresenceConnectItem(TypedDict):
    state: Literal["unprovisioned", "starting", "running", "paused", "updating", "stopping", "hibernated", "lost", "destroyed"]
    message: str


class PresenceConnectResult(TypedDict):
    id: str
    url: str
    """Its secret is in the fragment, which a browser sends nowhere."""
    expiresAt: str
    message: NotRequired[str]
    """Why the desktop cannot be seen just now."""


class PresenceWatchParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class Link(TypedDict):
    control: bool
    scope: Literal["bot", "desktop-gui"]
    endsSoonAt: NotRequired[str]
    """When it expires, from 5 minutes before that."""
    downloads: NotRequired[str]
    """The Bot's directory for downloads, if the link may use files."""


class PresenceWatchItemLease(TypedDict):
    id: str
    ownerId: str
    holder: Literal["human", "agent"]
    isOwn: bool
    canResume: NotRequired[Literal[True]]
    """Its link has expired, and the caller's may take it over."""
    canMove: NotRequired[Literal[True]]
    """The caller's link holds it on another device, and may move it here."""


class PresenceWatchItem(TypedDict):
    userId: str
    botId: str
    forkId: NotRequired[str]
    state: Literal["unprovisioned", "starting", "running", "paused", "updating", "stopping", "hibernated", "lost", "destroyed"]
    backendGeneration: int
    reason: NotRequired[Literal["provisioned", "woken", "recovered", "rebound", "reassigned", "reprovisioned", "restored", "updated", "forked"]]
    """Why that generation began. It may come a moment after the generation."""
    link: NotRequired[Link]
    """For a caller who came by a link."""
    lease: NotRequired[PresenceWatchItemLease]
    """The one that covers this desktop."""
    helpRequests: list[HelpRequest]


class TimelineListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    """By default all Bots."""
    from_: NotRequired[str | datetime]
    to: NotRequired[str | datetime]
    limit: NotRequired[int]
    """Default 1000."""
    cursor: NotRequired[int]
    """The `cursor` of the page before."""
    newest_first: NotRequired[bool]
    """Default false."""


class Step(TypedDict):
    id: int
    """Rises with time."""
    at: str
    botId: NotRequired[str]
    """Absent for a takeover of all desktops."""
    method: str
    summary: str
    outcome: str
    """`ok`, `unfinished`, an error's code, or for a command `exit N`, a signal or `timeout`."""
    durationMs: NotRequired[int]
    detail: NotRequired[str]
    """An error's message, the end of a command's output, or the page's address."""
    points: NotRequired[list[Path]]
    """Where it clicked, on the screen."""
    heldBy: NotRequired[str]
    """A takeover by this person begins here. Nothing of it is recorded."""
    frameBefore: NotRequired[int]
    """For `timeline.frame`. Absent if the Bot had no desktop."""
    frameAfter: NotRequired[int]


class TimelineListResult(TypedDict):
    recording: bool
    """Whether new steps are recorded."""
    steps: list[Step]
    cursor: NotRequired[int]
    """Absent on the last page."""


class TimelineFrameParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    id: int
    """A step's `frameBefore` or `frameAfter`."""
    since: NotRequired[int]
    """A frame that the caller has drawn. What is the same may then be left out."""


class TimelineFrameResult(TypedDict):
    key: bool
    """The rectangles begin with the whole screen. Otherwise they go on top of `since`."""
    width: int
    height: int
    mediaType: str
    rectangles: list[Rectangle]
    """Draw them in order."""


class TimelineDeleteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    """By default all Bots."""
    from_: NotRequired[str | datetime]
    to: NotRequired[str | datetime]


class TimelineDeleteResult(TypedDict):
    deleted: int
    """How many steps."""


class WorkspaceReadParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    path: NotRequired[str]
    """Relative to the root. A path that is not normalised is `refused`."""
    generation_id: NotRequired[str]
    """Read this version. The path may then be left out."""
    at: NotRequired[str | datetime]
    """As it was stored at this time."""
    offset: NotRequired[int]
    """Default 0."""
    length: NotRequired[int]
    """By default, to the end."""
    stream: NotRequired[bool]
    """Send the bytes as items instead. Needed for more than 16 MiB. Default false."""


class WorkspaceReadItem(TypedDict):
    bytes: builtins.bytes


class Writer(TypedDict):
    kind: Literal["unattributed", "bot", "user", "admin"]
    """The kind of token. A shell is `unattributed`."""
    botId: NotRequired[str]
    tokenId: NotRequired[str]


class Generation(TypedDict):
    path: str
    generationId: str
    type: Literal["file", "symlink", "directory", "tombstone"]
    contentHash: str
    """SHA-256, in hex. A link's content is its target."""
    size: int
    mode: int
    writtenAt: str
    writer: Writer
    conflict: NotRequired[Literal["open", "resolved"]]
    """Marks the Computer's side of a conflict."""


class OkWorkspaceReadResult(TypedDict):
    status: Literal["ok"]
    bytes: builtins.bytes
    generation: Generation


class OtherWorkspaceReadResult(TypedDict):
    status: Literal["not-found", "refused", "conflict", "unavailable", "expired"]
    detail: str
    generation: NotRequired[Generation]
    """With `conflict`, what is at the path now."""


WorkspaceReadResult = OkWorkspaceReadResult | OtherWorkspaceReadResult


class WorkspaceStatParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    path: str
    """Relative to the root. A path that is not normalised is `refused`."""
    at: NotRequired[str | datetime]
    """As it was stored at this time."""


class OkWorkspaceStatResult(TypedDict):
    status: Literal["ok"]
    generation: Generation


WorkspaceStatResult = OkWorkspaceStatResult | OtherWorkspaceReadResult


class WorkspaceListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    prefix: NotRequired[str]
    """Only paths that begin with this, such as `notes/`. Default \"\"."""
    directories: NotRequired[bool]
    """List directories too. Default false."""
    at: NotRequired[str | datetime]
    """As it was stored at this time."""
    partial: NotRequired[bool]
    """Skip the paths whose history has expired for that time, instead of answering `expired`. Default false."""
    limit: NotRequired[int]
    """Default 1000."""
    cursor: NotRequired[str]
    """The `cursor` of the page before."""


class Expired(TypedDict):
    count: int
    paths: list[str]
    unnamed: bool
    """Further paths may have existed, of which not even the name is kept."""


class OkWorkspaceListResult(TypedDict):
    status: Literal["ok"]
    entries: list[Generation]
    cursor: NotRequired[str]
    """Absent on the last page."""
    expired: NotRequired[Expired]
    """What `partial` skipped. Absent if nothing was skipped."""


WorkspaceListResult = OkWorkspaceListResult | OtherWorkspaceReadResult


class WorkspaceHistoryParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    path: str
    """Relative to the root. A path that is not normalised is `refused`."""
    limit: NotRequired[int]
    """Default 1000."""
    cursor: NotRequired[str]
    """The `cursor` of the page before."""


class OkWorkspaceHistoryResult(TypedDict):
    status: Literal["ok"]
    entries: list[Generation]
    cursor: NotRequired[str]
    """Absent on the last page."""


WorkspaceHistoryResult = OkWorkspaceHistoryResult | OtherWorkspaceReadResult


class WorkspaceChangesParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    path: NotRequired[str]
    """A file or a folder. By default, the whole root."""
    removals: NotRequired[bool]
    """List only deletions. Default false."""
    until: NotRequired[str | datetime]
    """Only changes up to this time. For the next page, give the last `before`."""
    limit: NotRequired[int]
    """Default 20."""


class Change(TypedDict):
    before: str
    """Restore to this time to undo these changes and all later ones."""
    after: str
    """The time of the last of these changes."""
    written: int
    removed: int
    paths: list[str]
    """A few of the paths."""
    writer: Writer


class OkWorkspaceChangesResult(TypedDict):
    status: Literal["ok"]
    changes: list[Change]


WorkspaceChangesResult = OkWorkspaceChangesResult | OtherWorkspaceReadResult


class WorkspaceWriteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    path: str
    """Relative to the root. A path that is not normalised is `refused`."""
    expected_generation_id: NotRequired[str | None]
    """Answer `conflict` unless this is current. With null the path must not exist. By default, either."""
    text: NotRequired[str]
    bytes: NotRequired[builtins.bytes]
    """In JSON this is base64, even if it looks like a word. For text, use `text`."""
    type: NotRequired[Literal["file", "symlink", "directory"]]
    """A link's content is its target. A directory has none. Default \"file\"."""
    mode: NotRequired[int]
    """By default it stays as it is. The owner can always read."""


WorkspaceWriteResult = OkWorkspaceStatResult | OtherWorkspaceReadResult


class WorkspaceWriteManyParamsEntry(TypedDict):
    path: str
    """Relative to the root. A path that is not normalised is `refused`."""
    expectedGenerationId: NotRequired[str | None]
    """Answer `conflict` unless this is current. With null the path must not exist. By default, either."""
    text: NotRequired[str]
    bytes: NotRequired[builtins.bytes]
    """In JSON this is base64, even if it looks like a word. For text, use `text`."""
    type: NotRequired[Literal["file", "symlink", "directory"]]
    """A link's content is its target. A directory has none. Default \"file\"."""
    mode: NotRequired[int]
    """By default it stays as it is. The owner can always read."""


class WorkspaceWriteManyParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    entries: Sequence[WorkspaceWriteManyParamsEntry]


class OkWorkspaceWriteManyResult(TypedDict):
    status: Literal["ok"]
    generations: list[Generation]
    """In the order of `entries`."""


WorkspaceWriteManyResult = OkWorkspaceWriteManyResult | OtherWorkspaceReadResult


class WorkspaceDeleteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    path: str
    """Relative to the root. A path that is not normalised is `refused`."""
    expected_generation_id: NotRequired[str | None]
    """Answer `conflict` unless this is current. With null the path must not exist. By default, either."""
    recursive: NotRequired[bool]
    """Needed for a directory that is not empty. Default false."""


WorkspaceDeleteResult = OkWorkspaceStatResult | OtherWorkspaceReadResult


class WorkspaceRestoreParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    at: str | datetime
    """The time to go back to. `workspace.changes` lists the times of changes."""
    path: NotRequired[str]
    """A file or a folder. By default, the whole root."""
    dry_run: NotRequired[bool]
    """Only answer what would change. Default false."""
    partial: NotRequired[bool]
    """Skip the paths whose history has expired for that time, instead of answering `expired`. Default false."""
    force: NotRequired[bool]
    """Go on even if some durable files could not be stored. Default false."""


class Paths(TypedDict):
    restored: list[str]
    removed: list[str]


class Undo(TypedDict):
    at: str
    path: NotRequired[str]


class OkWorkspaceRestoreResult(TypedDict):
    status: Literal["ok"]
    restored: int
    """Paths that got their old content back."""
    removed: int
    """Paths that were deleted, because they did not exist at that time."""
    paths: Paths
    """The first 100 of each."""
    expired: NotRequired[Expired]
    """What `partial` skipped. Absent if nothing was skipped."""
    undo: NotRequired[Undo]
    """Restore with these parameters to undo this restore. Absent if nothing changed."""
    sync: NotRequired[Sync]
    """With `ok`, the Computer has the files. Absent in a dry run."""


WorkspaceRestoreResult = OkWorkspaceRestoreResult | OtherWorkspaceReadResult


class WorkspaceConflictsParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    limit: NotRequired[int]
    """Default 1000."""
    cursor: NotRequired[str]
    """The `cursor` of the page before."""


WorkspaceConflictsResult = OkWorkspaceHistoryResult | OtherWorkspaceReadResult


class WorkspaceResolveParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    root: Root
    generation_id: str
    """From `workspace.conflicts`."""
    keep: Literal["store", "computer"]
    """`store` leaves the path as it is now."""
    expected_generation_id: NotRequired[str | None]
    """Answer `conflict` unless this is current. With null the path must not exist. By default, either."""


class OkWorkspaceResolveResult(TypedDict):
    status: Literal["ok"]
    generation: NotRequired[Generation]
    """What is at the path now."""


WorkspaceResolveResult = OkWorkspaceResolveResult | OtherWorkspaceReadResult


class WorkspaceRootsParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class OkWorkspaceRootsResultRoot(TypedDict):
    root: Root
    readOnly: bool
    files: int
    bytes: int
    conflicts: int


class OkWorkspaceRootsResult(TypedDict):
    status: Literal["ok"]
    roots: list[OkWorkspaceRootsResultRoot]
    usedBytes: int
    quotaBytes: int


WorkspaceRootsResult = OkWorkspaceRootsResult | OtherWorkspaceReadResult


class SyncReconcileParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    reason: NotRequired[Literal["open", "signal", "turn-end"]]
    """For the log. Default \"turn-end\"."""
    root: NotRequired[Root]
    """Only this root, which is mounted if it is new."""


class SyncReconcileResult(TypedDict):
    status: Literal["ok", "unavailable", "refused", "skipped"]
    """`refused`: trying again cannot help. `skipped`: the Computer is not running."""
    detail: str
    pulled: int
    """Written to the Computer from the store."""
    pushed: int
    """Stored from the Computer."""
    restored: int
    """Edits undone in read-only roots."""
    removed: int
    """Deletions carried, in either direction."""
    adopted: int
    """Found equal on both sides without having been agreed."""
    conflicts: int
    """Changed on both sides. The Computer's version is preserved in the store."""
    failures: int
    """Should have been carried, and were not."""
    leftOut: int
    """Ignored, or with nothing to store, such as a socket."""
    unsynced: list[Unsynced]
    """The first 100 failures, and as many of those left out."""
    signal: NotRequired[str]
    """Opaque. Absent while the Computer is not running, or its watcher is off or has failed."""


class SyncSignalParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    reason: NotRequired[Literal["open", "signal", "turn-end"]]
    """For the log. Default \"turn-end\"."""


class SyncSignalResult(TypedDict):
    status: Literal["ok", "unavailable", "refused", "skipped"]
    """`refused`: trying again cannot help. `skipped`: the Computer is not running."""
    detail: str
    signal: NotRequired[str]
    """Opaque. Absent while the Computer is not running, or its watcher is off or has failed."""


class RunStartParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    mode: Literal["read", "write"]
    label: NotRequired[str]
    ignored_files: NotRequired[bool]
    """Give each worktree a copy of what git ignores, such as `node_modules`. Default true."""


class WorkspaceRepository(TypedDict):
    name: str
    path: str
    headSha: NotRequired[str]
    """Of the shared checkout when the run began. Absent if that had no commit."""
    snapshotSha: NotRequired[str]
    """In a write run: a commit of all that it began with, uncommitted changes included."""


class Workspace(TypedDict):
    workspaceRoot: str
    repositories: list[WorkspaceRepository]
    defaultCwd: str


class RunStartResult(TypedDict):
    run: Run
    workspace: Workspace


class RunFinishParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    run_id: str
    outcome: NotRequired[Literal["finished", "failed", "cancelled"]]
    """Default \"finished\"."""
    reason: NotRequired[str]


class RunFinishResult(TypedDict):
    run: Run
    replayed: bool


class RunDiffParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    run_id: str


class RunDiffResult(TypedDict):
    diff: str
    truncated: bool
    """It was cut at 1 MiB."""


class RunReceiptParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    run_id: str


class Actor(TypedDict):
    botId: str
    tokenId: str


class RunReceiptResultEvent(TypedDict):
    type: Literal["started", "rebound", "finished", "failed", "cancelled", "pruned"]
    at: str


class RunReceiptResult(TypedDict):
    runId: str
    label: NotRequired[str]
    botId: str
    mode: Literal["read", "write"]
    isolation: Literal["shared", "isolated"]
    workspaceDir: str
    status: Literal["active", "finished", "failed", "cancelled"]
    reason: NotRequired[str]
    startedAt: str
    finishedAt: NotRequired[str]
    prunedAt: NotRequired[str]
    actor: Actor
    computerId: str
    backendGeneration: int
    attachmentId: str
    """The actor's latest `computer.open` before the run."""
    workspaceRef: NotRequired[str]
    """The branch of a write run's worktrees."""
    baseSnapshot: list[WorkspaceRepository]
    finalSnapshot: NotRequired[list[WorkspaceRepository]]
    """As a write run ended. Absent if its worktrees could not be read then."""
    outcome: NotRequired[Literal["finished", "failed", "cancelled"]]
    durationMs: NotRequired[int]
    events: list[RunReceiptResultEvent]


class RunListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    status: NotRequired[Literal["active", "finished", "failed", "cancelled"]]
    limit: NotRequired[int]
    """Default 20."""


class RunListResult(TypedDict):
    runs: list[Run]


class RunPruneParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    run_id: str


class RunPruneResult(TypedDict):
    run: Run


class CheckpointCreateParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    label: NotRequired[str]


class CheckpointCreateResult(TypedDict):
    checkpointId: str
    parentId: NotRequired[str]
    """The one that was last made or restored on the same Computer, apart from automatic ones."""
    label: NotRequired[str]
    reason: Literal["requested", "automatic", "destroy", "reprovision", "restore", "fork", "check", "drain", "move"]
    createdAt: str
    backendGeneration: int
    entries: int
    """Files, links and directories."""
    bytes: int
    storedBytes: int
    """What it added to the store."""
    skipped: int
    """FIFOs and sockets, which it cannot hold."""


class CheckpointListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    limit: NotRequired[int]
    """Default 20."""


class CheckpointListResult(TypedDict):
    checkpoints: list[Checkpoint]


class CheckpointRestoreParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    checkpoint_id: str
    force: NotRequired[bool]
    """Go on even if the present files cannot be synced or checkpointed. Default false."""


class CheckpointRestoreResult(TypedDict):
    backendGeneration: int
    replacedCheckpointId: NotRequired[str]
    """Holds what the Computer had until now."""


class CheckpointDeleteParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    checkpoint_id: str


class CheckpointDeleteResult(TypedDict):
    pass


class ComputerReprovisionParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    key: NotRequired[str]
    """A repeat with this key gets the first outcome, success or failure."""
    configuration: NotRequired[Configuration]
    """A new recipe, which holds only if this succeeds. Needs the scope `admin`."""
    git: NotRequired[Git]
    """For git, during this call only. It is never stored."""
    force: NotRequired[bool]
    """Go on even if some durable files could not be stored. Default false."""


class ComputerReprovisionResult(TypedDict):
    key: str
    status: Literal["running", "succeeded", "failed"]
    startedAt: str
    endedAt: NotRequired[str]
    checkpointId: NotRequired[str]
    backendGeneration: NotRequired[int]
    """The one that it committed."""
    error: NotRequired[ErrorBody]
    replayed: bool


class Declared(TypedDict):
    inputDigest: NotRequired[str]
    """Of the task."""
    contextDigest: NotRequired[str]
    """Of what else the agent was given."""
    contextCoverage: NotRequired[Literal["complete", "truncated", "unknown"]]
    agentId: NotRequired[str]
    """Names one run of an agent, so no two forks share it."""
    model: NotRequired[str]
    costUsd: NotRequired[float]


class Variant(TypedDict):
    name: str
    attempt: NotRequired[int]
    """Default 1."""
    declared: NotRequired[Declared]
    """What the daemon cannot see. A later value replaces an earlier one."""


class Suite(TypedDict):
    command: str
    """Bash, run in the repository."""
    paths: Sequence[str]
    """The files and directories that make up the judge. They run as the base has them."""
    files: NotRequired[Mapping[str, str]]
    """Further files for the judge, which no fork sees. Default {}."""
    control: NotRequired[str]
    """A contrasting command, which must pass on the candidate too."""
    mustFailOnBase: NotRequired[bool]
    """Default false."""
    artifacts: NotRequired[Sequence[str]]
    """Files that the suite is to leave. Default []."""
    network: NotRequired[Literal["none", "default"]]
    """Default \"none\"."""
    timeoutMs: NotRequired[int]
    """Default 600000."""


class ForkStartParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    experiment: str
    variants: Sequence[Variant]
    suite: Suite
    checkpoint_id: NotRequired[str]
    """By default one is made now."""
    repository: NotRequired[str]
    """Its directory under `/workspace`. Needed if there are several."""
    sha: NotRequired[str]
    """The commit to begin at. By default the checkpoint's."""
    logins: NotRequired[bool]
    """Give each fork a copy of the User's logins. Default false."""
    declared: NotRequired[Declared]
    """What the daemon cannot see. A later value replaces an earlier one."""
    git: NotRequired[Git]
    """For git, during this call only. It is never stored."""


class Fork(TypedDict):
    forkId: str
    variant: str
    attempt: int
    branch: str
    status: Literal["open", "kept", "discarded"]
    passed: NotRequired[bool]
    """At its last check."""


class ForkStartResult(TypedDict):
    experimentId: str
    experiment: str
    createdAt: str
    checkpointId: str
    repository: str
    forks: list[Fork]


class ForkListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    limit: NotRequired[int]
    """Default 20."""


class ForkListResult(TypedDict):
    experiments: list[ForkStartResult]


class ForkKeyParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ForkKeyResult(TypedDict):
    publicKey: str
    """Ed25519, in hex."""


class ForkChallengeParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ForkChallengeResult(TypedDict):
    challenge: str
    expiresAt: str


class ForkCheckParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    declared: NotRequired[Declared]
    """What the daemon cannot see. A later value replaces an earlier one."""
    challenge: NotRequired[str]


class Source(TypedDict):
    requestedSha: str
    observedSha: str
    dirtyDigest: str
    """Of the uncommitted changes that the fork began with."""
    checkpointId: str
    imageDigest: str
    setupDigest: str
    inputDigest: NotRequired[str]
    contextDigest: NotRequired[str]
    contextCoverage: Literal["complete", "truncated", "unknown"]


class Artifact(TypedDict):
    path: str
    digest: NotRequired[str]
    """Absent if the suite did not leave it."""


class Result(TypedDict):
    attemptId: str
    """The fork's id."""
    variant: str
    attempt: int
    machineId: str
    """The fork's `computerId`."""
    agentId: NotRequired[str]
    model: NotRequired[str]
    branch: str
    finalSha: str
    """The candidate's last commit."""
    treeSha: str
    """The git tree of its files, uncommitted changes included."""
    treeVerified: bool
    """Whether the runner was seen to hold the base, and then exactly that tree."""
    diffDigest: str
    artifacts: list[Artifact]
    costUsd: NotRequired[float]


class SuiteCheck(TypedDict):
    name: Literal["base", "suite", "control"]
    status: Literal["passed", "failed", "skipped"]
    """`base` is the suite without the candidate, and is meant to fail."""
    exitCode: NotRequired[int]
    """124 after a timeout."""
    durationMs: NotRequired[int]


class Runner(TypedDict):
    id: str
    providerId: str
    imageDigest: str
    network: Literal["none", "default", "allow-list"]


class ReceiptSuite(TypedDict):
    digest: str
    passed: bool
    checks: list[SuiteCheck]
    editedPaths: list[str]
    """The suite's own files that the candidate changed. It ran without those changes."""
    runner: Runner


class ReceiptAuthor(TypedDict):
    tokenId: str
    botId: NotRequired[str]


class Review(TypedDict):
    reviewer: ReceiptAuthor
    independent: bool
    verdict: Literal["approved", "rejected"]
    note: NotRequired[str]
    at: str


class Receipt(TypedDict):
    version: int
    experimentId: str
    experiment: str
    checkedAt: str
    challenge: NotRequired[str]
    source: Source
    result: Result
    suite: ReceiptSuite
    authors: list[ReceiptAuthor]
    """Who worked on the fork."""
    review: NotRequired[Review]
    declared: dict[str, str]
    """The fields that the daemon did not observe, each with the token that gave it."""


class ForkCheckResult(TypedDict):
    receipt: Receipt
    signature: str
    """Ed25519, in hex."""
    output: str
    """The end of what the checks printed. It is not signed."""


class ForkDiffParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ForkDiffResult(TypedDict):
    diff: str
    truncated: bool
    treeSha: str


class ForkReviewParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    verdict: Literal["approved", "rejected"]
    note: NotRequired[str]
    tree_sha: NotRequired[str]
    """From `fork.diff`. A `conflict` if another tree has been checked since."""


class ForkReviewResult(TypedDict):
    receipt: Receipt
    signature: str
    """Ed25519, in hex."""


class ForkCompareParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    experiment: str
    """Its id, or the name of the newest."""
    fork_ids: NotRequired[Sequence[str]]
    """By default all that have been checked."""


class Reason(TypedDict):
    code: Literal["sha-mismatch", "source-differs", "suite-differs", "too-few-receipts", "identity-missing", "identity-repeated", "digest-malformed", "tree-unverified", "context-incomplete", "checks-skipped", "exit-code-contradicts", "artifacts-missing", "review-missing", "review-not-independent"]
    detail: str


class Cost(TypedDict):
    coverage: Literal["complete", "partial", "unknown"]
    knownUsd: NotRequired[float]
    """The sum of those that were declared."""


class ForkCompareResult(TypedDict):
    verdict: Literal["different-inputs", "incomplete-evidence", "comparable"]
    reasons: list[Reason]
    cost: Cost
    receipts: list[ForkReviewResult]
    unchecked: list[str]
    """Open forks that were left out."""


class ForkKeepParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ForkKeepResult(TypedDict):
    branch: str
    headSha: str
    treeSha: str


class ForkDiscardParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class ForkDiscardResult(TypedDict):
    pass


class StoreVerifyParams(CommonParams):
    user_id: NotRequired[str]
    """By default every User in the store."""
    progress: NotRequired[bool]
    """Send the counts so far as items. Default false."""


class StoreVerifyItem(TypedDict):
    users: int
    roots: int
    versions: int
    bytes: int


class Damage(TypedDict):
    userId: NotRequired[str]
    key: str
    """The object in the store."""
    detail: str
    root: NotRequired[Root]
    path: NotRequired[str]
    generationId: NotRequired[str]


class StoreVerifyResult(TypedDict):
    users: int
    roots: int
    versions: int
    bytes: int
    damaged: int
    damage: list[Damage]
    """The first 1000."""


class StoreCollectParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class StoreCollectResult(TypedDict):
    expiredVersions: int
    deletedBlobs: int


class TokenCreateParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    scopes: NotRequired[Sequence[Literal["computer", "screen", "input", "browser", "exec", "files", "workspace", "memory", "control", "runs", "checkpoints", "review", "events", "human", "lifecycle", "forks", "timeline", "usage", "metrics", "admin"]]]
    """By default all that its kind may have, but `memory`."""
    ttl_ms: NotRequired[int]
    """By default it never expires."""
    label: NotRequired[str]


class TokenCreateResult(TypedDict):
    id: str
    label: NotRequired[str]
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    scopes: list[Literal["computer", "screen", "input", "browser", "exec", "files", "workspace", "memory", "control", "runs", "checkpoints", "review", "events", "human", "lifecycle", "forks", "timeline", "usage", "metrics", "admin"]]
    createdAt: str
    expiresAt: NotRequired[str]
    token: str


class TokenListParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]


class Token(TypedDict):
    id: str
    label: NotRequired[str]
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    scopes: list[Literal["computer", "screen", "input", "browser", "exec", "files", "workspace", "memory", "control", "runs", "checkpoints", "review", "events", "human", "lifecycle", "forks", "timeline", "usage", "metrics", "admin"]]
    createdAt: str
    expiresAt: NotRequired[str]


class TokenListResult(TypedDict):
    tokens: list[Token]


class TokenRevokeParams(CommonParams):
    id: str


class TokenRevokeResult(TypedDict):
    pass


class EventsWatchParams(CommonParams):
    user_id: NotRequired[str]
    bot_id: NotRequired[str]
    cursor: NotRequired[int]
    """Begin after this event; 0 is the oldest that is kept. By default, now."""
    heartbeat_ms: NotRequired[int]
    """After this much silence comes a `heartbeat`, whose `cursor` can be resumed from. The SDKs hide it. Default 15000."""


class WatchingEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["watching"]


class HeartbeatEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["heartbeat"]


class ComputerStateEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["computer.state"]
    state: Literal["unprovisioned", "starting", "running", "paused", "updating", "stopping", "hibernated", "lost", "destroyed"]
    loss: NotRequired[LastLoss]


class ComputerAssignedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["computer.assigned"]
    providerId: str
    assignmentGeneration: int


class ComputerReboundEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["computer.rebound"]
    backendGeneration: int
    reason: Literal["provisioned", "woken", "recovered", "rebound", "reassigned", "reprovisioned", "restored", "updated", "forked"]


class RunStartedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["run.started"]
    run: Run


class RunFinishedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["run.finished"]
    run: Run


class LeaseGrantedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["lease.granted"]
    lease: Lease


class LeaseEndedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["lease.ended"]
    lease: Lease
    how: Literal["released", "expired", "displaced", "forced"]


class HelpRequestedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["help.requested"]
    request: HelpRequest


class HelpEndedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["help.ended"]
    request: HelpRequest
    outcome: Literal["handed-back", "expired", "unanswered", "withdrawn"]


class WorkspaceStoredEventEntry(TypedDict):
    path: str
    generationId: str
    type: Literal["file", "symlink", "directory", "tombstone"]
    conflict: NotRequired[Literal["open", "resolved"]]
    """Marks the Computer's side of a conflict."""


class WorkspaceStoredEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["workspace.stored"]
    root: Root
    entries: list[WorkspaceStoredEventEntry]


class ProcessExitedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    type: Literal["process.exited"]
    processId: str
    exitCode: int
    signal: NotRequired[str]
    killedFor: NotRequired[Literal["memory", "disk"]]
    """It failed just after the Computer had a process killed for want of this."""


class NetworkReachedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    host: str
    port: int
    type: Literal["network.reached"]


class NetworkRefusedEvent(TypedDict):
    cursor: int
    at: str
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    host: str
    port: int
    type: Literal["network.refused"]
    reason: Literal["not_listed", "private_address", "no_internet", "other_name", "wrong_protocol", "too_many_connections"]
    """Why it was refused."""


EventsWatchItem = WatchingEvent | HeartbeatEvent | ComputerStateEvent | ComputerAssignedEvent | ComputerReboundEvent | RunStartedEvent | RunFinishedEvent | LeaseGrantedEvent | LeaseEndedEvent | HelpRequestedEvent | HelpEndedEvent | WorkspaceStoredEvent | ProcessExitedEvent | NetworkReachedEvent | NetworkRefusedEvent


class WebhookCreateParams(CommonParams):
    url: str
    types: NotRequired[Sequence[Literal["computer.state", "computer.assigned", "computer.rebound", "run.started", "run.finished", "lease.granted", "lease.ended", "help.requested", "help.ended", "workspace.stored", "process.exited", "network.reached", "network.refused"]]]
    """By default all."""
    user_id: NotRequired[str]
    """Only this User's events."""


class WebhookCreateResult(TypedDict):
    id: str
    url: str
    """Without its password, if it has one."""
    types: NotRequired[list[Literal["computer.state", "computer.assigned", "computer.rebound", "run.started", "run.finished", "lease.granted", "lease.ended", "help.requested", "help.ended", "workspace.stored", "process.exited", "network.reached", "network.refused"]]]
    userId: NotRequired[str]
    createdAt: str
    secret: str
    """Verifies the signatures. It is shown this once."""


class WebhookListParams(CommonParams):
    pass


class Failure(TypedDict):
    since: str
    message: str


class Webhook(TypedDict):
    id: str
    url: str
    """Without its password, if it has one."""
    types: NotRequired[list[Literal["computer.state", "computer.assigned", "computer.rebound", "run.started", "run.finished", "lease.granted", "lease.ended", "help.requested", "help.ended", "workspace.stored", "process.exited", "network.reached", "network.refused"]]]
    userId: NotRequired[str]
    createdAt: str
    pending: int
    """Events that wait to be delivered."""
    dropped: int
    """Events that were given up, for their age or their number."""
    failure: NotRequired[Failure]
    """Of the delivery that has been failing the longest."""


class WebhookListResult(TypedDict):
    webhooks: list[Webhook]


class WebhookDeleteParams(CommonParams):
    id: str


class WebhookDeleteResult(TypedDict):
    pass


class UsageGetParams(CommonParams):
    user_id: NotRequired[str]
    """By default every User who has used or stored anything."""
    from_: NotRequired[str | datetime]
    """By default, from the beginning."""
    to: NotRequired[str | datetime]
    """By default, until now."""


class User(TypedDict):
    userId: str
    runningMs: int
    """Summed over the User's containers, those of forks too."""
    pausedMs: int
    unmeasuredMs: int
    """The part of those times for which the provider told nothing of CPU and memory."""
    cpuMs: int
    memoryMiBSeconds: int
    """What was in use, less the cache that the kernel can drop."""
    networkBytes: int
    """Sent and received by the containers."""
    calls: int
    storedBytes: int
    """In the store at the end of the period: files, their history and checkpoints."""


class UsageGetResult(TypedDict):
    users: list[User]


class DaemonStatusParams(CommonParams):
    pass


class DaemonStatusResultWarning(TypedDict):
    name: str
    message: str
    hint: NotRequired[str]
    blocking: bool
    """Whether it keeps the daemon from serving Computers."""
    providerId: NotRequired[str]
    """For a warning about one provider."""
    effects: NotRequired[list[str]]
    """Further warnings that this one explains, and stands for."""


class Outdated(TypedDict):
    userId: str
    forkId: NotRequired[str]
    parts: list[Literal["image", "guest", "recipe"]]


class DaemonStatusResult(TypedDict):
    version: str
    instanceId: str
    url: str
    """Where people reach it."""
    startedAt: str
    providers: list[str]
    ready: bool
    warnings: list[DaemonStatusResultWarning]
    computers: dict[str, int]
    """How many are in each state."""
    runningMax: int
    outdated: list[Outdated]
    """Those whose container is older than these parts. A rebind renews the image and the guest."""


class DaemonDrainParams(CommonParams):
    grace_ms: NotRequired[int]
    """How long to wait for busy and leased Computers. Default 30000."""
    checkpoint: NotRequired[bool]
    """Also checkpoint each, so that a host without its volumes restores all of its files. Default false."""
    force: NotRequired[bool]
    """Go on even if some durable files could not be stored. Default false."""


class DaemonDrainResultFailure(TypedDict):
    userId: str
    forkId: NotRequired[str]
    error: ErrorBody


class DaemonDrainResult(TypedDict):
    hibernated: int
    failures: list[DaemonDrainResultFailure]


class DaemonResumeParams(CommonParams):
    pass


class DaemonResumeResult(TypedDict):
    pass


class AuditListParams(CommonParams):
    user_id: NotRequired[str]
    before: NotRequired[int]
    """Only those with a lower `sequence`."""
    limit: NotRequired[int]
    """Default 100."""


class AuditListResultEntry(TypedDict):
    sequence: int
    at: str
    method: str
    tokenId: str
    tokenLabel: NotRequired[str]
    userId: NotRequired[str]
    botId: NotRequired[str]
    forkId: NotRequired[str]
    details: dict[str, str | bool]
    """Ids and flags, such as `ownerId` and `purge`."""
    outcome: str
    """`ok`, an error code, or `unknown` while it runs and after a crash."""


class AuditListResult(TypedDict):
    entries: list[AuditListResultEntry]


Event = EventsWatchItem
