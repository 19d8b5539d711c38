<?xml version="1.0" encoding="UTF-8"?>
<!-- The guest starts Openbox without a compose table. Programs need theirs, for dead keys. -->
<openbox_menu xmlns="http://openbox.org/3.4/menu">
  <menu id="root-menu" label="Computer">
    <item label="Terminal"><action name="Execute"><command>env -u XCOMPOSEFILE xterm</command></action></item>
    <item label="Browser"><action name="Execute"><command>chromium</command></action></item>
    <item label="All applications"><action name="Execute"><command>env -u XCOMPOSEFILE /usr/share/computerd/menu</command></action></item>
    <separator/>
    <menu id="client-list-combined-menu"/>
  </menu>
</openbox_menu>
