// A window that logs each key that it reads: `window.cjs <title> <log> [owner] [fixed]`. F1 turns it red, and F2 green.
// `<log>.pointer` has a press of a button as the negative of its number, and a move as 0.
// It answers pings, and reads slowly, as a busy application does.
import { appendFileSync } from 'node:fs';
import x11 from 'x11';

const [title, log, owner, isFixed] = process.argv.slice(2);
const [RED, GREEN] = [0xff0000, 0x00ff00];
const COLOURS = { 67: RED, 68: GREEN };
const KEY_READING_MS = 0.2;

x11.createClient({ shm: false }, async (error, { client: X, screen: [{ root }] }) => {
  if (error) throw error;
  const atom = (name) => new Promise((resolve) => X.InternAtom(false, name, (_, id) => resolve(id)));
  const [protocols, ping] = await Promise.all(['WM_PROTOCOLS', '_NET_WM_PING'].map(atom));
  const window = X.AllocID();
  const eventMask = ['KeyPress', 'ButtonPress', 'PointerMotion', 'FocusChange'].reduce(
    (mask, name) => mask | x11.eventMask[name],
    0,
  );
  X.CreateWindow(window, root, 0, 0, 400, 300, 0, 0, 0, 0, { backgroundPixel: GREEN, eventMask });
  X.ChangeProperty(0, window, X.atoms.WM_NAME, X.atoms.STRING, 8, title);
  X.ChangeProperty(0, window, X.atoms.WM_CLASS, X.atoms.STRING, 8, 'logger\0Logger\0');
  X.ChangeProperty(0, window, protocols, X.atoms.ATOM, 32, [ping]);
  if (owner) X.ChangeProperty(0, window, X.atoms.WM_TRANSIENT_FOR, X.atoms.WINDOW, 32, [Number(owner)]);
  const sizes = [0x30, 0, 0, 0, 0, 400, 300, 400, 300, ...Array(9).fill(0)];
  if (isFixed) X.ChangeProperty(0, window, X.atoms.WM_NORMAL_HINTS, X.atoms.WM_SIZE_HINTS, 32, sizes);
  X.MapWindow(window);

  X.on('event', (event) => {
    if (event.name === 'FocusIn') console.log('ready', window);
    if (event.name === 'ClientMessage') X.SendClientMessage(root, root, protocols, 32, event.data);
    const pointing = { ButtonPress: -event.keycode, MotionNotify: 0 }[event.name];
    if (pointing !== undefined)
      appendFileSync(`${log}.pointer`, `${process.hrtime.bigint()} ${pointing} ${event.buttons}\n`);
    if (event.name !== 'KeyPress') return;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, KEY_READING_MS);
    appendFileSync(log, `${process.hrtime.bigint()} ${event.keycode} ${event.buttons}\n`);
    if (!(event.keycode in COLOURS)) return;
    X.ChangeWindowAttributes(window, { backgroundPixel: COLOURS[event.keycode] });
    X.ClearArea(window, 0, 0, 0, 0, 0);
  });
});
