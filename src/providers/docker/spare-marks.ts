import { LABELS, labelFilterOf, labelsOf, nameOf, type Owner } from '../common.js';
import type { SpareMarks } from '../provider.js';
import { type Engine, ignoringStatus } from './engine.js';

const LABEL = 'computerd.spare';

/** A label cannot be taken off, so a mark is an empty volume. */
export function spareMarksOn(engine: Engine, owner: Owner): SpareMarks {
  const markOf = (volumeSetId: string) => `${nameOf(owner, volumeSetId)}-spare`;
  return {
    add: (volumeSetId) =>
      engine.request('marking a spare', async (docker) => {
        await docker.createVolume({
          Name: markOf(volumeSetId),
          Labels: { ...labelsOf(owner, volumeSetId), [LABEL]: '' },
        });
      }),
    remove: (volumeSetId) =>
      engine.request('taking the mark off a spare', async (docker) => {
        await docker.getVolume(markOf(volumeSetId)).remove().catch(ignoringStatus(404));
      }),
    list: () =>
      engine.request('listing spares', async (docker) => {
        const { Volumes } = await docker.listVolumes({ filters: { label: [...labelFilterOf(owner), LABEL] } });
        return (Volumes ?? []).flatMap(({ Labels }) => Labels[LABELS.volumeSet] ?? []);
      }),
  };
}
