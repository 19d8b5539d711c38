/** `/usr/local`, `/opt` and `/srv` lie on the home volume, so what is written there lasts at once and is never copied. */
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { copyEntry, entriesBelow, entryAt, namesIn, targetOf } from './files.js';
import { KEPT } from './places.js';

/** The engine does not let `box` own `/`, so the image has `/opt` and `/srv` as links to places that can be replaced. */
const LINKED = { '/usr/local': `${KEPT}/local`, '/usr/opt': `${KEPT}/opt`, '/var/srv': `${KEPT}/srv` };

export async function linkDirectories(): Promise<void> {
  for (const [path, kept] of Object.entries(LINKED)) {
    mkdirSync(kept, { recursive: true });
    if (!entryAt(path)?.isDirectory()) continue;
    const inImage = [...entriesBelow(path)];
    if (inImage.some(([, stats]) => stats.isFile())) linkEntries(path, kept);
    else {
      for (const [below, stats] of inImage)
        if (!entryAt(kept + below)) await copyEntry(path + below, kept + below, stats);
      rmSync(path, { recursive: true });
      symlinkSync(kept, path);
    }
  }
}

/** Such a link is made anew for each backend, so no layer has it. */
export function isMadeByLinking(link: string): boolean {
  const target = targetOf(link);
  return Object.entries(LINKED).some(
    ([path, kept]) => `${link}/`.startsWith(`${path}/`) && target === kept + link.slice(path.length),
  );
}

/** Where a custom image has files of its own, they stay, and what is added beside them goes into the layer. */
function linkEntries(directory: string, kept: string): void {
  for (const name of namesIn(kept)) {
    const [path, target] = [`${directory}/${name}`, `${kept}/${name}`];
    const found = entryAt(path);
    if (!found) symlinkSync(target, path);
    else if (found.isDirectory()) linkEntries(path, target);
  }
}
