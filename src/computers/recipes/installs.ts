import { isDeepStrictEqual } from 'node:util';
import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Installed } from '../../protocol/installed.js';
import type { Recipe } from '../../protocol/recipe.js';
import type { VolumeSets } from '../lifecycle/volume-sets.js';
import type { Backend } from '../link/backend.js';
import type { GuestLink } from '../link/guest-link.js';

/** If the guest takes longer to list what is installed, its last list is given. */
const LIST_MS_MAX = SECOND_MS;

const NOTHING: Installed = { packages: [], paths: [] };

/** What a User has installed. The guest keeps it on the volumes, and the record has a list for while the Computer sleeps. */
export class Installs {
  readonly #volumeSets: VolumeSets;
  /** The volume set of each guest that has put its system back. Any other guest would list only the image. */
  readonly #prepared = new WeakMap<GuestLink, string>();

  constructor(volumeSets: VolumeSets) {
    this.#volumeSets = volumeSets;
  }

  /** Must come after the volumes have got their files, and before any program of the User's starts. */
  async prepare(link: GuestLink, volumeSetId: string, { timezone, locale }: Recipe): Promise<void> {
    if (this.#prepared.has(link)) return;
    const installed = await link.call('system.prepare', { timezone, locale });
    this.#prepared.set(link, volumeSetId);
    this.note(link, installed);
  }

  async save({ link }: Backend): Promise<undefined> {
    this.note(link, await link.call('system.save', {}));
  }

  /** Asks the guest only if it is awake. */
  async list(backend: Backend | undefined): Promise<Installed> {
    const link = backend?.link;
    if (link && !link.isResting && this.#prepared.has(link)) {
      const listed = link.call('system.list', {}).then((installed) => this.note(link, installed));
      await within(
        LIST_MS_MAX,
        listed.catch(() => {}),
        () => {},
      );
    }
    return this.#volumeSets.current?.installed ?? NOTHING;
  }

  note(link: GuestLink, installed: Installed): void {
    const volumeSet = this.#volumeSets.find(this.#prepared.get(link) ?? '');
    if (volumeSet && !isDeepStrictEqual(volumeSet.installed ?? NOTHING, installed))
      this.#volumeSets.note(volumeSet.id, { installed });
  }
}
