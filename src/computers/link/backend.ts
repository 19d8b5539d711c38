import type { Recipe } from '../../protocol/recipe.js';
import type { Capability } from '../../providers/provider.js';
import type { GuestEvent } from '../../wire/calls.js';
import type { Tenants } from '../tenants.js';
import type { Desktops } from './desktops.js';
import type { GuestLink } from './guest-link.js';

/** A guest that is bound to a Computer under one generation, as reached over one link. */
export interface Backend {
  readonly computerId: string;
  readonly userId: string;
  readonly forkId?: string;
  readonly providerId: string;
  readonly guestId: string;
  readonly capabilities: readonly Capability[];
  readonly recipe: Recipe;
  readonly generation: number;
  readonly link: GuestLink;
  readonly tenants: Tenants;
  readonly desktops: Desktops;
  /** Sends SIGCONT to the guest. This is for an overdue guest, since a command may have stopped every process. */
  continueGuest(): Promise<void>;
  onEvent(listener: (event: GuestEvent) => void): void;
}
