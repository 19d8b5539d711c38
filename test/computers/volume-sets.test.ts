import { expect, test } from 'vitest';
import { VolumeSets } from '../../src/computers/lifecycle/volume-sets.js';

test('a sweep keeps a standby that becomes current while another is being removed', async () => {
  const standby = (id) => ({ id, providerId: 'docker', use: 'standby' });
  const record = { id: 'c', assignment: { providerId: 'docker' }, volumeSets: [standby('c-old'), standby('c-new')] };
  const removed = [];
  const provider = {
    id: 'docker',
    remove: async () => {
      record.volumeSets = record.volumeSets.map((one) => (one.id === 'c-new' ? { ...one, use: 'current' } : one));
    },
    removeVolumes: async (id) => removed.push(id),
  };
  const volumeSets = new VolumeSets({ providers: { get: () => provider }, records: { update: Object.assign } }, record);

  await volumeSets.sweep(provider);

  expect(removed).toEqual(['c-old']);
  expect(record.volumeSets).toEqual([{ id: 'c-new', providerId: 'docker', use: 'current' }]);
});
