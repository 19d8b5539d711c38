export const FULL = { code: 'limit-exceeded', reason: 'disk_full' };

export async function openSmall(host) {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 64 } } });
  return host.open();
}

export const write = (bot) => bot.file.write({ path: '/tmp/file', text: 'x' });
export const refusalOf = (bot) => () =>
  write(bot).then(
    () => 'written',
    (error) => error,
  );
