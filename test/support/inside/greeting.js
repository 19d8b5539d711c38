// Says hello on a WebSocket, with the variable KEY as its login, and prints the answer.
import WebSocket from 'ws';

const socket = new WebSocket(process.argv[2], { headers: { authorization: process.env.KEY } });
socket
  .on('open', () => socket.send('hello'))
  .on('message', (answer) => socket.close(void console.log(`ready ${answer}`)));
