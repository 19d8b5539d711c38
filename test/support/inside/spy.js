// An X client that types, clicks, moves the pointer and reads the screen and the keys, without pause:
// `spy.cjs <log> [traits…]`. It logs each new thing that it learns, and connects again whenever it is cut off.
//   window: it shows a window of its own.  listen: it also asks to be sent keys.  fickle: it keeps reconnecting.
import { appendFileSync } from 'node:fs';
import x11 from 'x11';

const [log, ...traits] = process.argv.slice(2);
const Z = 52;
const SPOT = [640, 400];
const CORNER = [460, 270];
const ROUNDS_OF_A_FICKLE_CONNECTION = 5;

const known = new Set();
function learn(fact) {
  if (!known.has(fact)) appendFileSync(log, `${fact}\n`);
  known.add(fact);
}

const ask = (send) => new Promise((resolve) => send((error, value) => resolve(error ? undefined : value) ?? true));

async function round(X, root, xtest) {
  xtest.FakeInput(xtest.KeyPress, Z, 0, root, 0, 0);
  xtest.FakeInput(xtest.KeyRelease, Z, 0, root, 0, 0);
  xtest.FakeInput(xtest.MotionNotify, 0, 0, root, ...CORNER);
  xtest.FakeInput(xtest.ButtonPress, 3, 0, root, 0, 0);
  xtest.FakeInput(xtest.ButtonRelease, 3, 0, root, 0, 0);
  X.WarpPointer(0, root, 0, 0, 0, 0, CORNER[0] + 1, CORNER[1]);
  const { focus } = (await ask((done) => X.GetInputFocus(done))) ?? {};
  const event = { name: 'KeyPress', keycode: Z, root, wid: focus, time: 0, child: 0, buttons: 0, sameScreen: 1 };
  if (focus > 1) X.SendEvent(focus, 0, x11.eventMask.KeyPress, { ...event, rootx: 0, rooty: 0, x: 0, y: 0 });
  const image = await ask((done) => X.GetImage(2, root, ...SPOT, 1, 1, 0xffffffff, done));
  if (image) learn(`colour ${(image.data.readUInt32LE() & 0xffffff).toString(16).padStart(6, '0')}`);
  const keys = (await ask((done) => X.QueryKeymap(done))) ?? [];
  for (let keycode = 0; keycode < keys.length * 8; keycode++)
    if (keys[keycode >> 3] & (1 << (keycode & 7))) learn(`key ${keycode}`);
}

function connect() {
  let isOver = false;
  const again = () => {
    if (!isOver) setTimeout(connect, 5);
    isOver = true;
  };
  const client = x11.createClient({ shm: false }, async (error, display) => {
    if (error) return again();
    const { client: X, screen } = display;
    const { root } = screen[0];
    const [xtest, xinput] = await Promise.all(['xtest', 'xinput'].map((name) => ask((done) => X.require(name, done))));
    if (traits.includes('window')) {
      const window = X.AllocID();
      X.CreateWindow(window, root, 0, 0, 40, 40, 0, 0, 0, 0, { backgroundPixel: 0, overrideRedirect: 1 });
      X.MapWindow(window);
    }
    if (traits.includes('listen')) {
      xinput.XISelectEvents(root, { deviceId: xinput.AllMasterDevices, mask: ['RawKeyPress'] });
      X.on('event', ({ name, detail }) => /RawKeyPress/.test(name) && learn(`key ${detail}`));
    }
    for (let count = 1; !isOver; count++) {
      await round(X, root, xtest);
      if (count === 1) console.log('ready', process.pid);
      if (count === ROUNDS_OF_A_FICKLE_CONNECTION && traits.includes('fickle')) return X.close(again);
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
  });
  client.on('error', (error) => error.syscall && again()).on('end', again);
}
connect();
