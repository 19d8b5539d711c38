// An application that answers F1 with a dialog, slowly: `slow.cjs <how> [ms]`. The dialog is red once it is painted.
//   busy: it computes first.  blocked: it reads no events meanwhile.  unpainted: it shows the dialog, and paints it later.
import x11 from 'x11';

const [how, delay = 900] = process.argv.slice(2);
const DELAY_MS = Number(delay);

x11.createClient({ shm: false }, async (error, { client: X, screen: [{ root }] }) => {
  if (error) throw error;
  const atom = (name) => new Promise((resolve) => X.InternAtom(false, name, (_, id) => resolve(id)));
  const [protocols, ping] = await Promise.all(['WM_PROTOCOLS', '_NET_WM_PING'].map(atom));
  const create = (eventMask) => {
    const window = X.AllocID();
    X.CreateWindow(window, root, 0, 0, 400, 300, 0, 0, 0, 0, { backgroundPixel: 0xffffff, eventMask });
    X.ChangeProperty(0, window, protocols, X.atoms.ATOM, 32, [ping]);
    return window;
  };
  const [main, dialog] = [create(x11.eventMask.KeyPress | x11.eventMask.FocusChange), create(x11.eventMask.Exposure)];
  X.ChangeProperty(0, dialog, X.atoms.WM_TRANSIENT_FOR, X.atoms.WINDOW, 32, [main]);
  const red = X.AllocID();
  X.CreateGC(red, dialog, { foreground: 0xff0000 });
  const paint = () => X.PolyFillRectangle(dialog, red, [0, 0, 400, 299]);
  X.MapWindow(main);

  /** In slices, so that it goes on answering pings. */
  const compute = (until) => {
    for (const end = Date.now() + 2; Date.now() < end; );
    if (Date.now() < until) setImmediate(compute, until);
    else X.MapWindow(dialog);
  };
  X.on('event', (event) => {
    if (event.name === 'FocusIn') console.log('ready');
    if (event.name === 'ClientMessage') X.SendClientMessage(root, root, protocols, 32, event.data);
    if (event.name === 'Expose') setTimeout(paint, how === 'unpainted' ? DELAY_MS : 0);
    if (event.name !== 'KeyPress') return;
    if (how === 'busy') return compute(Date.now() + DELAY_MS);
    setTimeout(() => {
      if (how === 'blocked') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DELAY_MS);
      X.MapWindow(dialog);
    }, 30);
  });
});
