// vitest's global set-up of what several test files need. Two could not run apt at once, or would each build the image.
import { aptInstall, isInstalled } from '../../dist/daemon/setup/system.js';
import { desktopToolsImage, minimalImage, QUIETLY } from './engine.js';
import { originsImage } from './repositories.js';

export async function setup() {
  if (!isInstalled('chromium')) await aptInstall(QUIETLY, 'chromium', 'fonts-liberation');
  await minimalImage();
  await desktopToolsImage();
  await originsImage();
}
