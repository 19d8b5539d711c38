/** Every call that the daemon makes on the guest. The daemon checks all that comes back against these schemas. */

import * as z from 'zod';
import { errorBody } from '../protocol/error-body.js';
import { bytes, displaySize, empty, rectangle } from '../protocol/fields.js';
import { installed } from '../protocol/installed.js';
import { CLIPBOARD_BYTES_MAX, ROOT_ENTRIES_MAX, TERMINALS_MAX, WINDOWS_MAX } from '../protocol/limits.js';
import { performOptions, snapshotOptions, windowSnapshot } from '../protocol/methods/desktop.js';
import { browserIdentity, check, DOCTOR_SCHEMA_VERSION } from '../protocol/methods/doctor.js';
import { outputChunk } from '../protocol/methods/exec.js';
import { directoryPage, edited, entryType, fileFacts, fileRead, textEdit } from '../protocol/methods/file.js';
import { terminalInfo, terminalView } from '../protocol/methods/terminal.js';
import { windowInfo } from '../protocol/methods/window.js';
import { type Target, target } from '../protocol/revision.js';
import { browserCommand, browserState, LOGINS_BYTES_MAX, PDF_TEXT_BYTES_MAX } from './browser.js';
import { fileRange, hashedFile } from './chunks.js';
import { control, fenceToken } from './control.js';
import { dialogNews } from './dialogs.js';
import { described, listed, obstacle, relativePath, replacement, stamp } from './files.js';
import { gatewaySettings } from './gateway.js';
import { step } from './input.js';
import { command, exit, logCursor, logPart, PROCESSES_KEPT_MAX, processFacts, workplace } from './processes.js';
import { graft, treeEntry } from './trees.js';

export const CURSOR_SIDE_PIXELS_MAX = 256;
export const HINTS_MAX = 1000;
export const FILE_BATCH_MAX = 500;

const name = z.string().max(256);
const displayId = z.string().max(64);
const onDisplay = z.object({ displayId });
const onWindow = onDisplay.extend({ fenceToken, readerId: z.string() });
const inRoot = z.object({ mount: relativePath });
const scope = z.union([z.literal(''), relativePath]);

const cursorSide = z.int().min(1).max(CURSOR_SIDE_PIXELS_MAX);
const cursorPlace = z.int().min(-32768).max(32767);
/** Premultiplied BGRA pixels, and where their top left corner is on the screen. */
const cursor = z
  .object({
    x: cursorPlace,
    y: cursorPlace,
    width: cursorSide,
    height: cursorSide,
    pixels: bytes,
    hotX: cursorPlace,
    hotY: cursorPlace,
  })
  .refine(({ width, height, pixels }) => pixels.length === width * height * 4);
export type Cursor = z.infer<typeof cursor>;

/** The focused window, its owner (the window itself, unless it is a dialog), and the names of both. */
const focus = z.object({ window: windowInfo, owner: windowInfo, names: z.array(z.string().max(1024)).max(6) });
export type Focus = z.infer<typeof focus>;

export function targetOf({ focus }: { focus?: Focus }): Target | undefined {
  return focus && { app: focus.owner.app || undefined, pid: focus.owner.pid, windowId: focus.owner.windowId };
}

const focused = z.object({ focus: focus.optional() });
const windowRead = windowSnapshot.extend({ target: target.optional(), dialogs: dialogNews.optional() });

/** The rules in `ignore` are applied before the root's own ignore rules. */
const rootOptions = z.object({ readOnly: z.boolean(), watch: z.boolean(), ignore: z.array(z.string()) });
export type RootOptions = z.infer<typeof rootOptions>;

const entries = z.array(listed).max(FILE_BATCH_MAX);
const descriptions = z.array(described).max(FILE_BATCH_MAX);
const group = z.array(scope).max(ROOT_ENTRIES_MAX);
/** `restless` has the paths that changed under an earlier read. */
const reading = inRoot.extend({ restless: z.array(relativePath), fileBytesMax: z.int() });
const obstacles = z.array(obstacle).max(FILE_BATCH_MAX);

/** `bytesMax` limits the Computer's own files. `reserveBytes` must stay free on the disk that holds them. */
const diskLimits = z.object({ bytesMax: z.int(), reserveBytes: z.int(), isOverrun: z.boolean().optional() });
export type DiskLimits = z.infer<typeof diskLimits>;

const atPath = workplace.extend({ path: z.string() });

/** `launchId` is the last that the daemon knows, for a log that an earlier guest wrote. */
const ofProcess = z.object({
  key: name,
  processId: z.string(),
  launchId: z.string().optional(),
  since: logCursor.optional(),
});

const ofTerminal = z.object({ fenceToken, terminalId: z.string() });
const terminalSize = { cols: z.int(), rows: z.int() };
const terminalInput = z.object({ text: z.string(), inApplicationMode: z.string().optional() });
export type TerminalInput = z.infer<typeof terminalInput>;

const event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('desktop-closed'), displayId }),
  z.object({
    type: z.literal('files-changed'),
    mount: relativePath,
    paths: z.array(scope).max(HINTS_MAX),
    ageMs: z.int().min(0),
    heldMs: z.int().min(0).optional(),
  }),
  z.object({ type: z.literal('installed'), installed }),
  z.object({ type: z.literal('logins-changed') }),
  z.object({ type: z.literal('process-exited'), process: processFacts }),
  z.object({ type: z.literal('watcher-failed'), problem: name }),
]);
export type GuestEvent = z.infer<typeof event>;

export interface GuestCall {
  params: z.ZodType;
  item?: z.ZodType;
  result: z.ZodType;
  /** The call may stay open indefinitely, as when it waits for events. So it does not prevent a pause of the guest. */
  standing?: boolean;
}

export const guestCalls = {
  /** Changes nothing, and keeps its shape at every protocol level. */
  hello: { standing: true, params: empty, result: z.object({ level: z.int(), guestId: name }) },
  /** Connects to `DIRECT_SOCKET`, and serves that connection like any other. */
  dial: { params: empty, result: empty },
  /** Makes this connection the only one that is served. */
  bind: {
    params: z.object({ control, disk: diskLimits }),
    result: z.object({ desktops: z.array(z.object({ key: name, displayId, size: displaySize })).max(1024) }),
  },
  /** Renames whatever is at one of these mounts and is no directory. */
  'home.makeWay': { params: z.object({ mounts: z.array(name) }), result: empty },
  /** Tells the guest its disk usage, as the daemon has measured it from outside. */
  'disk.measured': { params: z.object({ usedBytes: z.int() }), result: empty },
  events: { standing: true, params: empty, item: event, result: empty },
  /**
   * Answers once work under an older epoch has stopped, its keys are released, and applications have read those events.
   */
  'control.set': { params: control, result: empty },
  /** Refuses all further work, and ends every process but the guest, ahead of the last sync. */
  quiesce: { params: empty, result: empty },

  'desktop.open': {
    params: z.object({ key: name, number: z.int(), size: displaySize, directory: relativePath }),
    result: onDisplay,
  },
  /**
   * Readies the system, and starts the display that the first `desktop.open` is likely to want. It is for new volumes, and only
   * a guest that has never been bound takes it.
   */
  'desktop.prepare': {
    params: z.object({ number: z.int(), size: displaySize, hasGateway: z.boolean() }),
    result: empty,
  },
  'desktop.close': { params: onDisplay, result: empty },

  /** Streams what was drawn since pull number `after`, or the whole screen if `after` is not the latest pull. */
  'screen.pull': {
    params: onDisplay.extend({ after: z.int() }),
    item: rectangle.extend({ runs: bytes }),
    result: z.object({ serial: z.int(), target: target.optional(), dialogs: dialogNews }),
  },
  /** Answers once something has been drawn since the pull numbered `after`. */
  'screen.wait': { standing: true, params: onDisplay.extend({ after: z.int() }), result: empty },
  /** Answers once more than a caret has been drawn since that pull and the drawing has paused, or once the time is up. */
  'screen.rest': {
    standing: true,
    params: onDisplay.extend({ after: z.int(), timeoutMs: z.int() }),
    result: z.object({ isDrawn: z.boolean() }),
  },
  'screen.cursor': { params: onDisplay, result: z.object({ cursor: cursor.optional() }) },
  /** The pointer as it is, and again whenever it has moved or changed. */
  'screen.pointer': { params: onDisplay, item: cursor, result: empty },

  'input.act': {
    params: onDisplay.extend({
      fenceToken,
      steps: z.array(step),
      /** The batch is refused unless the focus is on each of these, and on a window of `app`. */
      targets: z.array(target).optional(),
      app: z.string().optional(),
      /**
       * The dialog count that the caller last saw. Keys are refused if a dialog has since opened by itself. With
       * `isPinned`, so are clicks.
       */
      dialogsSeen: z.int().optional(),
      isPinned: z.boolean().optional(),
      settle: z.object({ quietMs: z.int(), timeoutMs: z.int() }).optional(),
    }),
    result: z.object({ target: target.optional(), settled: z.boolean().optional(), dialogsBefore: z.int() }),
  },
  'input.pointer': { params: onDisplay, result: z.object({ x: z.int(), y: z.int() }) },
  'field.focused': { params: onDisplay, result: z.object({ field: rectangle.optional() }) },
  'desktop.snapshot': { params: onWindow.extend(snapshotOptions.shape), result: windowRead },
  'desktop.perform': {
    params: onWindow.extend({ ...performOptions.shape, dialogsSeen: z.int().optional() }),
    /** `isPlain` means that the element is not for a password. */
    result: windowRead.extend({ acted: z.object({ x: z.int(), y: z.int(), isPlain: z.boolean() }).optional() }),
  },
  'window.list': { params: onDisplay, result: z.object({ windows: z.array(windowInfo).max(WINDOWS_MAX) }) },
  'window.focused': { params: onDisplay, result: focused },
  'window.focus': { params: onDisplay.extend({ fenceToken, windowId: z.int() }), result: focused },
  'clipboard.watch': {
    params: onDisplay.extend({ fenceToken }),
    item: z.object({ text: z.string().max(CLIPBOARD_BYTES_MAX) }),
    result: empty,
  },
  'clipboard.read': {
    params: onDisplay.extend({ fenceToken }),
    result: z.object({ text: z.string().max(CLIPBOARD_BYTES_MAX) }),
  },
  /** With `leave`, the text outlasts the takeover. */
  'clipboard.write': { params: onDisplay.extend({ fenceToken, text: z.string(), leave: z.boolean() }), result: empty },

  /** Starts the browser if necessary, and makes sure that it has a current tab. A `brief` answer has only the tabs. */
  'browser.state': {
    params: onDisplay.extend({ fenceToken, command: browserCommand.optional(), brief: z.boolean() }),
    result: browserState.extend({ target: target.optional(), isBubble: z.boolean().optional() }),
  },
  /** Answers once a prompt of the browser's own keeps input from the current tab. */
  'browser.awaitPrompt': { standing: true, params: onDisplay.extend({ fenceToken }), result: empty },
  'browser.pdfText': {
    params: onDisplay.extend({ fenceToken }),
    result: z.object({ text: z.string().max(PDF_TEXT_BYTES_MAX) }),
  },
  /** A DevTools connection, as upload and items. The first item is empty, and signals that the connection is open. */
  'browser.attach': { standing: true, params: onDisplay.extend({ fenceToken }), item: bytes, result: empty },
  'browser.close': { params: z.object({ key: name }), result: empty },
  /** Gives the guest the stored logins, if any, and answers with their stamp. */
  'logins.load': { params: z.object({ logins: bytes.optional() }), result: z.object({ stamp: name }) },
  'logins.read': {
    params: z.object({ stamp: name }),
    result: z.object({
      changed: z.object({ stamp: name, logins: bytes.refine(({ length }) => length <= LOGINS_BYTES_MAX) }).optional(),
    }),
  },
  'logins.share': {
    params: z.object({ fenceToken, shared: z.boolean().optional() }),
    result: z.object({ shared: z.boolean() }),
  },
  /** This may close any Bot's browser, so it carries a fence token for each Bot. */
  'logins.clear': { params: z.object({ key: name.optional(), fenceTokens: z.array(fenceToken) }), result: empty },

  doctor: {
    params: z.object({ keys: z.array(name), dnsName: name }),
    result: z.strictObject({
      schemaVersion: z.literal(DOCTOR_SCHEMA_VERSION),
      nowMs: z.int(),
      checks: z.array(check).min(1).max(10_000),
      browserIdentity: browserIdentity.optional(),
    }),
  },

  /**
   * The guest keeps the output until the command has ended, and then sends it in items whose `keptBytes` is the total
   * size. With `isLive`, output is also sent as it is written.
   */
  exec: {
    params: command.extend({
      stdin: bytes.optional(),
      timeoutMs: z.int(),
      maxOutputBytes: z.int(),
      isLive: z.boolean().optional(),
    }),
    item: outputChunk.extend({ keptBytes: z.int().min(0).optional() }),
    result: exit.extend({
      stdoutBytes: z.int().min(0),
      stderrBytes: z.int().min(0),
      laterOutputPath: z.string().max(256).optional(),
      timedOut: z.boolean(),
      cwd: z.string().max(8192),
    }),
  },
  'process.launch': { params: command.extend({ processId: z.string() }), result: processFacts },
  'process.list': { params: empty, result: z.object({ processes: z.array(processFacts).max(PROCESSES_KEPT_MAX) }) },
  /** The log may be one that an earlier guest wrote. */
  'process.inspect': {
    params: ofProcess.extend({ tailBytes: z.int() }),
    result: z.object({ process: processFacts.optional(), log: logPart.optional() }),
  },
  'process.wait': {
    params: ofProcess.extend({ pattern: z.string().optional(), timeoutMs: z.int() }),
    result: z.object({ matched: z.boolean() }),
  },
  'process.stop': { params: z.object({ fenceToken, processId: z.string(), graceMs: z.int() }), result: empty },

  'terminal.open': { params: command.extend({ terminalId: z.string(), ...terminalSize }), result: terminalInfo },
  /** Types the input, if there is any, and waits for `pattern` or for `quietMs`, if either is given. */
  'terminal.read': {
    params: ofTerminal.extend({
      input: z.array(terminalInput),
      scrollback: z.int(),
      pattern: z.string().optional(),
      quietMs: z.int().optional(),
      timeoutMs: z.int(),
    }),
    result: terminalView,
  },
  'terminal.attach': { standing: true, params: ofTerminal, item: bytes, result: terminalInfo },
  'terminal.resize': { params: ofTerminal.extend(terminalSize), result: terminalInfo },
  'terminal.list': {
    params: z.object({ key: name }),
    result: z.object({ terminals: z.array(terminalInfo).max(TERMINALS_MAX) }),
  },
  'terminal.close': { params: ofTerminal, result: terminalInfo },

  /** Puts back what the User has installed, once for each guest, and sets the region of all programs that start later. */
  'system.prepare': { params: z.object({ timezone: name.optional(), locale: name.optional() }), result: installed },
  /** Copies the changes to the system directories to the home volume. */
  'system.save': { params: empty, result: installed },
  'system.list': { params: empty, result: installed },

  'file.read': {
    params: atPath.extend({ offset: z.int(), length: z.int().optional() }),
    item: bytes,
    result: fileRead,
  },
  'file.write': {
    params: atPath.extend({
      type: entryType.optional(),
      replace: z.boolean().optional(),
      offset: z.int().optional(),
      mode: z.int().optional(),
    }),
    result: fileFacts,
  },
  'file.edit': { params: atPath.extend(textEdit.shape), result: edited },
  'file.list': { params: atPath.extend({ offset: z.int(), length: z.int() }), result: directoryPage },
  /** The first item is empty, and signals that the connection is open. */
  'port.open': { params: z.object({ port: z.int() }), item: bytes, result: empty },
  /** Leads the Computer's connections into tunnels from now on. */
  'gateway.configure': { params: gatewaySettings, result: empty },
  /** Connects to `DIRECT_SOCKET`, for the rest of that tunnel's download. */
  'gateway.lane': { params: z.object({ id: z.int(), token: z.string() }), result: empty },

  /**
   * Creates and watches the root. `marker` is null unless the root is still the same directory that `root.mark` marked.
   */
  'root.open': { params: inRoot.extend(rootOptions.shape), result: z.object({ marker: name.nullable() }) },
  'root.mark': { params: inRoot.extend({ marker: name }), result: empty },
  /**
   * Lists the subtrees in `scopes` and their ancestors. Answers with the scopes that were really scanned, which may be
   * wider. Paths in `kept` are never ignored.
   */
  'root.scan': {
    params: inRoot.extend({ scopes: z.array(scope), kept: z.array(relativePath) }),
    item: z.object({ entries, obstacles }),
    result: z.object({ scopes: z.array(scope).max(HINTS_MAX) }),
  },
  /**
   * Sums up every directory, parents first. One that is ignored or unreadable has no `entries`, and is not entered. The
   * digest is null if the directory has only just changed.
   */
  'root.outline': {
    params: inRoot,
    item: z.object({
      directories: z
        .array(z.object({ path: scope, digest: stamp, entries: z.int().min(0).optional() }))
        .max(FILE_BATCH_MAX),
    }),
    result: empty,
  },
  /** Lists these directories and their own entries, one after the other. The last item of each has its digest. */
  'root.list': {
    params: inRoot.extend({ paths: z.array(scope) }),
    item: z.object({ entries, obstacles, digest: stamp.optional() }),
    result: empty,
  },
  /**
   * Hashes what is at each path. A path that has vanished is left out. So is one that belongs with others or does not
   * hold still: it is in one of `groups`, each of which must be captured.
   */
  'root.describe': {
    params: reading.extend({ paths: z.array(relativePath) }),
    result: z.object({ entries: descriptions, obstacles, groups: z.array(group).max(FILE_BATCH_MAX) }),
  },
  /**
   * Scans a group as it was at one instant, and describes the paths whose stamp the host does not know. Until the next
   * `root.release` or `root.open`, reads give the bytes of that instant. Each line of the upload is a JSON array of the
   * paths and stamps that the host knows.
   */
  'root.capture': {
    params: reading.extend({ scopes: group }),
    item: z.object({ entries, described: descriptions, obstacles }),
    result: empty,
  },
  'root.release': { params: inRoot, result: empty },
  /** Waits a little for a removal of files to end, of which `count` are known. The root itself may be next. */
  'root.calm': { params: inRoot.extend({ count: z.int() }), result: z.object({ isCalm: z.boolean() }) },
  /** Streams exactly these ranges, in order. A file that has shrunk or vanished is padded with zeros. */
  'root.read': {
    params: inRoot.extend({ files: z.array(fileRange.extend({ path: relativePath })) }),
    item: bytes,
    result: empty,
  },
  /** Streams the file's chunks, encoded, as they were when it had this hash. Streams nothing if that is not known. */
  'root.cut': {
    params: inRoot.extend({ file: hashedFile.extend({ path: relativePath }) }),
    item: bytes,
    result: empty,
  },
  /** Makes the replacements in their order, durably. The upload holds their contents, one after the other. */
  'root.replace': {
    params: inRoot.extend({ replacements: z.array(replacement) }),
    result: z.object({ made: entries, obstacles }),
  },
  /** Counts the changes that the watchers have seen. The count is absent if any watcher is off or has failed. */
  'root.signal': { params: empty, result: z.object({ changes: z.int().optional() }) },

  /**
   * Stops the User's programs and holds back new ones until the call is cancelled. Sends one item once all have
   * stopped.
   */
  freeze: { standing: true, params: empty, item: empty, result: empty },
  /**
   * Hashes the home directory and `/workspace`. Of the `excluded` paths it takes only what is `included`. `isLive` says
   * that programs are running, so the guest must itself find one moment to describe. Here all paths are absolute.
   */
  'tree.scan': {
    params: z.object({ excluded: z.array(z.string()), included: z.array(z.string()), isLive: z.boolean() }),
    result: z.object({
      home: treeEntry,
      workspace: treeEntry,
      entries: z.int().min(0),
      bytes: z.int().min(0),
      skipped: z.int().min(0),
    }),
  },
  /** Frees what the last scan has set aside. `isStored` says that the store has all that the scan found. */
  'tree.finish': { params: z.object({ isStored: z.boolean() }), result: empty },
  /** The listings of these directories at the last scan, one after the other. */
  'tree.list': { params: z.object({ paths: z.array(z.string()) }), item: bytes, result: empty },
  /** As `root.read`. */
  'tree.read': { params: z.object({ files: z.array(fileRange) }), item: bytes, result: empty },
  /** As `root.cut`. */
  'tree.cut': { params: z.object({ file: hashedFile }), item: bytes, result: empty },
  /**
   * Writes these entries over what is there, parents first. The upload holds the contents. Directories stay writable
   * until `tree.seal`.
   */
  'tree.write': { params: z.object({ entries: z.array(treeEntry.extend({ path: z.string() })) }), result: empty },
  /** Gives directories their times, and their modes in this order, and flushes both volumes. */
  'tree.seal': {
    params: z.object({ directories: z.array(z.object({ path: z.string(), mode: z.int() })) }),
    result: empty,
  },
  /** Records the grafts on the volume, to be made in this order. */
  'tree.plan': { params: z.object({ grafts: z.array(graft) }), result: empty },
  /** Makes the planned grafts, except in these roots. */
  'tree.graft': { params: z.object({ unreadyMounts: z.array(z.string()) }), result: z.object({ isDone: z.boolean() }) },
} satisfies Record<string, GuestCall>;

type Calls = typeof guestCalls;
export type CallName = keyof Calls;
export type CallParams<Name extends CallName> = z.infer<Calls[Name]['params']>;
export type CallResult<Name extends CallName> = z.infer<Calls[Name]['result']>;
export type CallItem<Name extends CallName> = Calls[Name] extends { item: z.ZodType }
  ? z.infer<Calls[Name]['item']>
  : never;

/** A call is one channel. The daemon sends this, then any upload as raw messages, ended by an empty one. */
export const request = z.object({ call: z.string(), params: z.unknown() });

/** The guest sends any number of items, then a result or an error. */
export const reply = z.object({
  item: z.unknown().optional(),
  result: z.unknown().optional(),
  error: errorBody.optional(),
});
export type Reply = z.infer<typeof reply>;
