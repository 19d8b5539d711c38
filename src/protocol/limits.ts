import { KiB, MINUTE_MS, MiB, SECOND_MS } from '../base/units.js';

/** A longer User or Bot id is `invalid-request`. */
export const ID_CHARACTERS_MAX = 1024;

/** A larger HTTP body or WebSocket message is `limit-exceeded`. The WebSocket is then closed. */
export const MESSAGE_BYTES_MAX = 32 * MiB;

/** A message nested deeper than this is `limit-exceeded`. */
export const MESSAGE_DEPTH_MAX = 32;

/** A message to the daemon with more values is `limit-exceeded`, since parsing it would hold up every other call. */
export const MESSAGE_VALUES_MAX = 250_000;

/** The most bytes that one call carries in one field. Larger files are read and written in ranges. */
export const PAYLOAD_BYTES_MAX = 16 * MiB;

/**
 * A large request or answer holds memory that others wait for. If its transfer takes longer, its connection is closed.
 */
export const TRANSFER_MS_MAX = 5 * MINUTE_MS;

/** An answer that grows past this waits until the daemon has reserved memory for its largest possible size. */
export const UNASKED_ANSWER_BYTES_MAX = 256 * KiB;

/**
 * Past this backlog a socket's streams wait. A viewer skips frames, and gets one fresh frame when the backlog clears.
 */
export const SOCKET_BACKLOG_BYTES_MAX = 1 * MiB;

/** A call fails with `timeout` if its Computer takes longer to wake and restore its files. The wake goes on. */
export const WAKE_MS_MAX = 10 * MINUTE_MS;

/** A call fails with `timeout` after working this long, unless its method sets another deadline. */
export const CALL_MS_DEFAULT = 30 * SECOND_MS;

/** Linux refuses a longer argument or environment entry. */
export const ARGUMENT_BYTES_MAX = 128 * KiB - 1;

export const DISPLAY_WIDTH_MAX = 3840;
export const DISPLAY_HEIGHT_MAX = 2160;

/** The longest `detail` in a sync summary. */
export const SYNC_DETAIL_CHARACTERS_MAX = 512;

/** Further paths of a sync summary, and further damage in the store, are only counted. */
export const SYNC_PATHS_LISTED_MAX = 100;
export const DAMAGE_LISTED_MAX = 1000;

/** In one `workspace.writeMany`. */
export const WRITES_PER_CALL_MAX = 1000;

/** More files than this are announced in several events. */
export const FILES_PER_EVENT_MAX = 100;

/** More text than this on the clipboard is `limit-exceeded` to read, and `invalid-request` to write. */
export const CLIPBOARD_BYTES_MAX = 4 * MiB;

/** A desktop with more windows lists only the topmost. */
export const WINDOWS_MAX = 500;

export const LOG_TAIL_BYTES_MAX = MiB;
export const DIRECTORY_PAGE_MAX = 10_000;

/** Past this many in one Computer, the oldest that has exited is forgotten. If all run, another is `limit-exceeded`. */
export const TERMINALS_MAX = 64;

/** Older lines are forgotten, and a longer text loses its beginning. */
export const TERMINAL_SCROLLBACK_LINES = 5000;
export const TERMINAL_TEXT_CHARACTERS_MAX = 1_000_000;

/** A client may have this many `$/input` messages unacknowledged, each of up to this size. More aborts the call. */
export const UPLOAD_WINDOW = 8;
export const UPLOAD_CHUNK_BYTES_MAX = 256 * KiB;

/** The most that a browser action returns of a snapshot or a page's text, and the most that it fills in. */
export const PAGE_CHARACTERS_MAX = 1_000_000;

/** A longer URL, title or dialog message is cut in an answer. */
export const URL_CHARACTERS_MAX = 4096;

/** A browser with more tabs lists only the oldest, and the current one. */
export const TABS_MAX = 100;
export const DOWNLOADS_LISTED_MAX = 20;

/** A root with more files and directories than this is not synced, and accepts no new entries. */
export const ROOT_ENTRIES_MAX = 1_000_000;

/** A restore's answer names this many of the restored, of the removed and of the expired paths. The rest are counted. */
export const RESTORE_PATHS_LISTED_MAX = 100;

/** A restore syncs the Computer before and after it writes. It waits this long for each, and then reports a failure. */
export const RESTORE_SYNC_MS_MAX = 5 * MINUTE_MS;

/** A Computer with more files and directories than this cannot be checkpointed. */
export const CHECKPOINT_ENTRIES_MAX = 1_000_000;

/** A checkout or a setup script that takes longer is killed. */
export const SETUP_MS_MAX = 30 * MINUTE_MS;

/** In one `type` action. */
export const TYPED_CHARACTERS_MAX = 100_000;

/** A longer diff of a run or a fork is cut. */
export const DIFF_BYTES_MAX = MiB;
