// Debian packages that a test builds, and serves from its Computer's own loopback.
import { expect } from 'vitest';
import { sh } from './computer.js';

/** `deb NAME VERSION CONTROL_LINES SCRIPT` builds a package of what the script puts in its directory. */
export const DEB = `deb() {
  mkdir -p /tmp/repository; local top=$(mktemp -d); mkdir $top/DEBIAN; chmod 755 $top
  printf "Package: $1\\nVersion: $2\\nArchitecture: all\\nMaintainer: Test <test@example.com>\\nDescription: Test\\n$3" >$top/DEBIAN/control
  (cd $top; put() { mkdir -p "./\${1%/*}"; echo "$2" >"./$1"; chmod \${3:-644} "./$1"; }; eval "$4")
  dpkg-deb -Zgzip --root-owner-group --build $top /tmp/repository/$1.deb >/dev/null
}\n`;

const POSTINST = `#!/bin/sh -e
adduser --quiet --system --group --home /var/lib/greeter greeter
chown greeter: /var/lib/greeter
update-alternatives --quiet --install /usr/bin/greet greet /usr/lib/greeter/greet 1`;

const BUILD = `${DEB}
  deb greeter-words 1:1.0 '' 'put usr/share/greeter/word hello'
  deb greeter 2.0 'Depends: adduser, greeter-words\\n' 'put DEBIAN/postinst "$POSTINST" 755; put DEBIAN/conffiles /etc/greeter.conf
    put etc/greeter.conf world; put usr/lib/greeter/greet "cat /usr/share/greeter/word /etc/greeter.conf" 755'
  deb loose 3.0 '' 'put opt/loose/run "echo loose" 755'
  cd /tmp/repository; mv loose.deb ..
  for file in *.deb; do
    dpkg-deb -f $file; echo "Filename: $file"; echo "Size: $(stat -c %s $file)"; echo "SHA256: $(sha256sum <$file | cut -c1-64)"; echo
  done >Packages
  python -m http.server -b 127.0.0.1 8418 >/dev/null 2>&1 &
  until curl -so /dev/null 127.0.0.1:8418; do sleep 0.05; done
  sudo rm -f /etc/apt/sources.list.d/*
  echo 'deb [trusted=yes] http://127.0.0.1:8418 ./' | sudo tee /etc/apt/sources.list >/dev/null`;

/** Installs in each usual way. The repository ends with the container, so nothing can be fetched again. */
export async function install(bot) {
  await sh(bot, BUILD, { env: { POSTINST } });
  await sh(
    bot,
    `echo 'echo local' | sudo install /dev/stdin /usr/local/bin/local-tool
    echo key | sudo tee /usr/share/keyrings/own.gpg; sudo useradd --no-create-home by-hand
    sudo apt-get install -y greeter
    echo there | sudo tee /etc/greeter.conf; sudo dpkg -i /tmp/loose.deb; echo visit >/var/lib/greeter/log`,
  );
}

export const LISTED = {
  packages: [
    { manager: 'apt', name: 'greeter', version: '2.0' },
    { manager: 'apt', name: 'greeter-words', version: '1:1.0' },
    { manager: 'apt', name: 'loose', version: '3.0' },
  ],
  paths: ['/opt/loose', '/usr/local/bin/local-tool'],
};

export async function expectInstalled(bot, edits) {
  const look = `greet; /opt/loose/run; local-tool; id -un greeter; id -un by-hand; cat /var/lib/greeter/log /usr/share/keyrings/own.gpg
    dpkg-query -Wf '\${db:Status-Status}\\n' greeter; dpkg --audit`;
  expect((await sh(bot, look)).split('\n').join(' ')).toBe(
    'hello there loose local greeter by-hand visit key installed',
  );
  expect((await bot.computer.get()).installed).toEqual({ ...LISTED, edits });
}
