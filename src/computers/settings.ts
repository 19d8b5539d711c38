import type { Size } from '../protocol/fields.js';
import type { Resources } from '../protocol/recipe.js';

export interface ComputerSettings {
  defaultProviderId: string;
  /** Whether a User without an assignment gets the default provider. */
  autoAssign: boolean;
  /** The image for a recipe that names none. */
  imageOn(providerId: string): string;
  display: Size;
  resources: Omit<Resources, 'diskMiB'> & { diskMiB?: number };
  /** If not, no Computer is connected directly, and the gateway reaches only the operator's exceptions. */
  hasInternet: boolean;
  desktopsMax: number;
  runningMax: number;
  /** How many containers are kept ready for new Users. */
  pool: number;
  diskReserveBytes: number;
  /** The digest of the guest that a new container gets. */
  guestDigest: string;
}
