import type { Checkpoints } from '../checkpoints/checkpoints.js';
import type { Computer } from '../computers/computer.js';
import type { Hooks } from '../computers/context.js';
import type { Computers } from '../computers/fleet/computers.js';
import type { ComputerRecord } from '../computers/record.js';
import type { State } from '../state/state.js';
import type { UserStores } from '../workspace/stored/user-stores.js';
import type { Experiments } from './experiments.js';
import type { Signer } from './receipts/signatures.js';

export interface ForkServices {
  state: State;
  computers: Computers;
  checkpoints: Checkpoints;
  users: UserStores;
  hooks: Hooks;
  signer: Signer;
  copyLogins(fork: ComputerRecord): Promise<void>;
}

/** The context of one `fork.*` call. `computer` is the fork if the call names one, and otherwise the parent. */
export interface ForkCall extends ForkServices {
  computer: Computer;
  kept: Experiments;
  tokenId: string;
  signal: AbortSignal;
}
