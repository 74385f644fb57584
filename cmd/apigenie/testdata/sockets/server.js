// The other party of the WS and SSE scripts, on another library than apigenie's: node server.js PATH-OF-WS
const http = require('http');
const { WebSocketServer } = require(process.argv[2]);

const listeners = new Set();
const announce = (text) => listeners.forEach((send) => send(text));
const turnsAway = (request) => request.url.startsWith('/private') && request.headers.authorization !== 'Bearer open-sesame' && request.headers.cookie !== 'session=s-12345678';
let count = 0;

const server = http.createServer((request, response) => {
  const url = new URL(request.url, 'http://host');
  const open = () => response.writeHead(200, { 'Content-Type': 'text/event-stream; charset=utf-8' }).flushHeaders();
  if (turnsAway(request)) return response.writeHead(401).end('log in first');
  switch (url.pathname) {
    case '/login': return response.writeHead(200, { 'Set-Cookie': 'session=s-12345678' }).end();
    case '/announce': announce(url.searchParams.get('text')); return response.end();
    case '/moved': return response.writeHead(307, { Location: '/three' }).end();
    case '/events': case '/private': {
      const send = (text) => response.write(`event: news\nid: ${++count}\ndata: ${text}\n\n`);
      listeners.add(send);
      response.on('close', () => listeners.delete(send));
      return open();
    }
    case '/three': open(); return response.end(`: hello\r\n\r\ndata: {"n":\r\ndata: 1}\r\n\r\nevent: tick\nid: 2\ndata: {"n": 2}\n\ndata: {"n": 3, "last": "${request.headers['last-event-id']}"}\n\n`);
    case '/hung': return request.method === 'GET' && open();
    case '/empty': open(); return response.end();
    case '/cut': open(); return response.write(': bye\n\n', () => request.socket.destroy());
    case '/huge': open(); return response.write(`data: ${'x'.repeat(17 << 20)}\n\n`);
    default: return response.writeHead(200, { 'Content-Type': 'text/html' }).end('<p>a page</p>');
  }
});

const sockets = new WebSocketServer({
  server, maxPayload: 1000,
  handleProtocols: (offered) => offered.has('chat.v2') && 'chat.v2',
  verifyClient: ({ req }, done) => done(!turnsAway(req), 401, 'log in first'),
});
sockets.on('connection', (socket, request) => {
  const path = new URL(request.url, 'http://host').pathname;
  socket.on('error', () => {});
  socket.on('close', () => listeners.delete(send));
  const send = (text) => socket.send(text);
  socket.on('message', (data, binary) => {
    if (`${data}` === 'subscribe') listeners.add(send);
    else if (`${data}` === 'quit') socket.close(1000);
    else if (`${data}`.startsWith('announce ')) announce(`${data}`.slice(9));
    else socket.send(data, { binary });
  });
  if (path === '/greeting') send('{"hello": "stranger"}');
  if (path === '/news') listeners.add(send);
  if (path === '/policy') socket.close(1008, 'not today');
  if (path === '/shut') socket.close(1000);
  if (path === '/once') { send('bye'); socket.close(1000); }
  if (path === '/leaving') { send('bye'); socket.removeAllListeners('message').on('message', () => socket.close(1000)); }
  if (path === '/cut') socket.terminate();
  if (path === '/deaf') socket.pause();
  if (path === '/huge') send('x'.repeat(17 << 20));
});
server.listen(0, '127.0.0.1', () => console.log(`listening on 127.0.0.1:${server.address().port}`));
