/** What the worker asks of its script in each frame. The script runs in a world that the page's own cannot reach. */
import type { SnapshotNode } from '../snapshots/nodes.js';

/** In a frame's own coordinates. */
export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export interface About {
  /** The start of every id in this document. */
  documentId: string;
  title: string;
  isLoading: boolean;
  isPdf: boolean;
}

export interface Reading extends About {
  nodes: SnapshotNode[];
  /** The page has more than is read. */
  isCut: boolean;
  /** For the id of each frame in the document, the part of that frame which is in view. */
  frames: Record<string, Box>;
}

export interface Traits {
  id: string;
  /** A modal dialog is in front of it. */
  isBehind: boolean;
  /** Typing in it may bring up suggestions. */
  suggests: boolean;
  hasFocus: boolean;
  isSelect: boolean;
  /** It is a field, and nothing suggests that it is for a secret. */
  isPlainField: boolean;
  /** It is shown, and neither disabled nor read-only. */
  isUsable: boolean;
  checked?: boolean | 'mixed';
  /** For an option, the `select` that has it, and the options to be selected after a click on it. */
  option?: { selectId: string; indexes: number[] };
  /** What a person would click in its stead, and where. */
  standIn?: { id: string; position?: { x: number; y: number } };
}

export interface PageCommands {
  read: { params: { view?: Box }; result: Reading };
  /** Words in order, with the id of a frame where that frame's words belong. */
  text: { params: object; result: (string | { frameId: string })[] };
  traits: { params: object; result: Traits };
  about: { params: object; result: About };
  status: { params: { id: string }; result: 'present' | 'gone' | 'elsewhere' };
}

export type PageCommand =
  | { [Name in keyof PageCommands]: { name: Name } & PageCommands[Name]['params'] }[keyof PageCommands]
  /** Selects an element, or the smallest element in it that has `words`. */
  | { name: 'element'; id: string; words?: string };

export const ENGINE = 'computerd';

/** What an action has stirred in a page. It lives in the page's own world, since it must see the page's timers. */
export interface Watcher {
  /** Resolves once the page is still. With `patienceMs`, it first waits that long for something to change. */
  still(patienceMs: number): Promise<void>;
  stop(): void;
}
