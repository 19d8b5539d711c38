import type { Frame, Pointer } from '../../protocol/methods/screen.js';
import type { Presence } from '../../protocol/methods/viewer.js';
import { isOpen, type LineStatus } from '../shared/line.js';

export interface ViewerState {
  line: LineStatus;
  /** Why the link was refused, if the daemon knows. */
  endedFor?: string;
  presence?: Presence;
  /** What the canvas shows. Absent while it is blank. */
  picture?: Pick<Frame, 'backendGeneration' | 'displayId' | 'width' | 'height'>;
  pointer?: Pointer;
  /** Why the screen cannot be watched. */
  problem?: string;
  notice?: string;
  isHidden: boolean;
  /** Whether watching may wake the Computer. After a hibernation under an open viewer, the person must ask for that. */
  mayWake: boolean;
  isSwitching: boolean;
  /** A hand-back waits for input that is still on its way. */
  isFinishing?: boolean;
  /** The person may have copied something elsewhere that has not gone to the desktop. */
  mayHaveCopied?: boolean;
  /** Where the person last tapped, or since then a field has got the focus, or their typing has appeared. */
  focus?: { x: number; y: number };
}

export function leaseIdOf({ line, presence }: ViewerState): string | undefined {
  return isOpen(line) && presence?.lease?.isOwn ? presence.lease.id : undefined;
}
