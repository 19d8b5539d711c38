/** Where a User's changes to the system directories are kept. The image's `sudo` knows these paths too. */
import { HOME, RUN_DIRECTORY } from '../../wire/guest.js';

/** The image's scripts. An image without them is left as it is. */
export const SCRIPTS = '/usr/share/computerd';

/** On the home volume, and in checkpoints. */
export const KEPT = `${HOME}/.system`;

/** The archive of each package that was installed, for installing it on another image. */
export const ARCHIVES = `${KEPT}/archives`;

/** The directories that packages have made for their data, such as `/var/lib/redis`. Links lead here. */
export const DATA = `${KEPT}/data`;

/** Has one layer, named after the image that it fits. */
export const LAYERS = `${KEPT}/layers`;

/** The latest copy of each file in `/usr` that a package owns and that has been edited. */
export const EDITS = `${KEPT}/edits`;

/** What could not be put back, with the file `why`. */
export const SET_ASIDE = `${KEPT}/set-aside`;

/** Exists once `sudo` has run on this backend. */
export const SUDO_MARK = `${RUN_DIRECTORY}/sudo-used`;

export const SYSTEM_SOCKET = `${RUN_DIRECTORY}/system.sock`;
