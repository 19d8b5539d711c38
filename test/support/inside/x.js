// An X client that runs inside a Computer: `x.cjs <command> <numbers…>`. It prints "ready" and then stays.
import x11 from 'x11';
import { noise } from '../noise.js';

const [command, ...args] = process.argv.slice(2);

x11.createClient({ shm: false }, (error, { client: X, screen: [{ root }] }) => {
  if (error) throw error;
  const ready = () => X.GetInputFocus(() => console.log('ready'));

  const show = (x, y, width, height) => {
    const [window, context] = [X.AllocID(), X.AllocID()];
    X.CreateWindow(window, root, x, y, width, height, 0, 0, 0, 0, { overrideRedirect: 1 });
    X.MapWindow(window);
    X.CreateGC(context, window, {});
    return (seed) => {
      const rgb = noise(width, height, seed);
      for (let y = 0; y < height; y++) {
        const row = Buffer.alloc(width * 4);
        for (let x = 0; x < width; x++) row.writeUInt32LE(rgb.readUIntBE((y * width + x) * 3, 3), x * 4);
        X.PutImage(2, window, context, width, 1, 0, y, 0, 24, row);
      }
    };
  };

  const [x, y, width, height, seed] = args.map(Number);
  if (command === 'paint') show(x, y, width, height)(seed);
  if (command === 'grab') X.GrabServer();
  if (command === 'animate') {
    const draw = show(x, y, width, height);
    const next = (frame) => {
      draw(frame);
      X.GetInputFocus(() => setTimeout(next, 15, frame + 1));
    };
    next(seed);
  }
  ready();
});
