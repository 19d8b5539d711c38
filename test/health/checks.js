export const failedOf = (checks) => checks.filter(({ status }) => status === 'fail').map(({ name }) => name);
export const failing = async (bot) => failedOf((await bot.computer.doctor()).checks);
