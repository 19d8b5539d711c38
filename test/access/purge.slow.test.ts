import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { s3Config } from '../support/s3.js';
import { withKeyOf } from '../support/workspace.js';

const ids = { userId: 'gone-user', botId: 'gone-bot' };
const { userId } = ids;
const configuration = { environment: { API_KEY: 'hunter2' } };

test.for(['a call with an old token', 'an assignment', 'a purge'])(
  'a daemon that had the User before another purged them deletes its copy at %s',
  async (trigger, { startHost }) => {
    const earlier = await startHost({ store: s3Config() });
    await earlier.client.computer.assign({ userId, configuration });
    const { token } = await earlier.client.token.create(ids);
    await sh(await earlier.client.open(ids), 'echo secret | tee file >/workspace/file');
    await earlier.client.computer.hibernate({ userId });
    const later = await startHost(earlier.config, withKeyOf(earlier));
    await later.client.computer.assign({ userId });
    await later.client.computer.destroy({ userId, purge: true });

    const withOldToken = () => earlier.post('exec.run', { ...ids, command: 'true' }, { token });
    if (trigger === 'an assignment') await earlier.client.computer.assign({ userId });
    else if (trigger === 'a purge') await earlier.client.computer.destroy({ userId, purge: true });
    else expect((await withOldToken()).ok).toBe(false);
    await expect.poll(() => earlier.leftovers()).toEqual({ containers: [], volumes: [] });
    expect((await withOldToken()).status).toBe(401);
    expect(await sh(await earlier.client.open(ids), 'echo "[$API_KEY]"; ls; ls /workspace')).toBe('[]');
  },
);
