import { expect, test } from 'vitest';
import { Slots } from '../../src/computers/lifecycle/volume-sets.js';

test('a sweep keeps a spare that becomes current while another is being removed', async () => {
  const spare = (id) => ({ id, providerId: 'docker', use: 'spare' });
  const record = { id: 'c', assignment: { providerId: 'docker' }, slots: [spare('c-old'), spare('c-new')] };
  const removed = [];
  const provider = {
    id: 'docker',
    remove: async () => {
      record.slots = record.slots.map((slot) => (slot.id === 'c-new' ? { ...slot, use: 'current' } : slot));
    },
    removeVolumes: async (id) => removed.push(id),
  };
  const slots = new Slots({ providers: { get: () => provider }, records: { update: Object.assign } }, record);

  await slots.sweep(provider);

  expect(removed).toEqual(['c-old']);
  expect(record.slots).toEqual([{ id: 'c-new', providerId: 'docker', use: 'current' }]);
});
