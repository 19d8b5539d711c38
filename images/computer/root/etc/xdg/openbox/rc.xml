<?xml version="1.0" encoding="UTF-8"?>
<!-- One workspace, no animation, and few bindings, so that keys and clicks reach the application. -->
<openbox_config xmlns="http://openbox.org/3.4/rc">
  <focus><focusNew>yes</focusNew><followMouse>no</followMouse></focus>
  <placement><policy>Smart</policy><center>yes</center></placement>
  <theme>
    <name>Computer</name><titleLayout>NLIMC</titleLayout><animateIconify>no</animateIconify>
    <font place="ActiveWindow"><name>Noto Sans</name><size>10</size><weight>normal</weight></font>
    <font place="InactiveWindow"><name>Noto Sans</name><size>10</size><weight>normal</weight></font>
  </theme>
  <!-- The panel's place, which stays free while the panel is starting. -->
  <margins><bottom>40</bottom></margins>
  <desktops><number>1</number></desktops>
  <menu><file>menu.xml</file></menu>
  <keyboard>
    <keybind key="A-F4"><action name="Close"/></keybind>
    <keybind key="A-Tab"><action name="NextWindow"><interactive>no</interactive></action></keybind>
  </keyboard>
  <mouse>
    <dragThreshold>3</dragThreshold>
    <context name="Client">
      <mousebind button="Left" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
      <mousebind button="Middle" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
      <mousebind button="Right" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
    </context>
    <context name="Titlebar">
      <mousebind button="Left" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
      <mousebind button="Left" action="Drag"><action name="Move"/></mousebind>
      <mousebind button="Left" action="DoubleClick"><action name="ToggleMaximize"/></mousebind>
    </context>
    <context name="Top Left Right Bottom TLCorner TRCorner BLCorner BRCorner">
      <mousebind button="Left" action="Drag"><action name="Resize"/></mousebind>
    </context>
    <context name="Iconify"><mousebind button="Left" action="Click"><action name="Iconify"/></mousebind></context>
    <context name="Maximize"><mousebind button="Left" action="Click"><action name="ToggleMaximize"/></mousebind></context>
    <context name="Close"><mousebind button="Left" action="Click"><action name="Close"/></mousebind></context>
    <context name="Root">
      <mousebind button="Right" action="Press"><action name="ShowMenu"><menu>root-menu</menu></action></mousebind>
    </context>
  </mouse>
  <applications>
    <application class="Rofi">
      <decor>no</decor><skip_taskbar>yes</skip_taskbar><focus>yes</focus><position force="yes"><x>0</x><y>-0</y></position>
    </application>
  </applications>
</openbox_config>
