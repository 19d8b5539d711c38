// vitest's global set-up of what only the slow tests need.
import { aptInstall, isInstalled } from '../../dist/daemon/setup/system.js';
import { applicationsImage, QUIETLY } from './engine.js';

export async function setup() {
  if (!isInstalled('ip')) await aptInstall(QUIETLY, 'iproute2');
  if (!isInstalled('sshd')) await aptInstall(QUIETLY, 'openssh-server');
  if (!isInstalled('firefox-esr')) await aptInstall(QUIETLY, 'firefox-esr');
  await applicationsImage();
}
