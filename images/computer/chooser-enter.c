/*
 * A GTK module. Chromium makes Cancel the default button of its file chooser, so that a page cannot get a file from someone
 * who is holding Enter down. This makes Enter accept once any other key or a button has been pressed in the chooser.
 *
 * GTK's headers would add 200 MB to the image, so the few declarations that are needed stand here.
 */
typedef unsigned long GType;
typedef struct { GType type; void *data[2]; } GValue;

GType g_type_from_name(const char *name), gtk_widget_get_type(void);
void *g_type_class_ref(GType type), *g_value_get_boxed(const GValue *value), *g_value_get_object(const GValue *value);
void *gtk_widget_get_toplevel(void *widget), *gtk_dialog_get_widget_for_response(void *dialog, int response);
unsigned g_signal_lookup(const char *name, GType type);
unsigned long g_signal_add_emission_hook(unsigned signal, unsigned detail, void *hook, void *data, void *destroy);
int g_type_check_instance_is_a(void *instance, GType type), gdk_event_get_keyval(void *event, unsigned *keyval);
int gdk_event_get_button(void *event, unsigned *button);
void gtk_dialog_set_default_response(void *dialog, int response);

/* Chromium gives its accepting button the number 0, which GTK does not make the default. */
enum { RESPONSE_ACCEPT = 0, KEY_RETURN = 0xff0d, KEY_KEYPAD_ENTER = 0xff8d };

static int on_event(void *hint, unsigned count, const GValue *values, void *data) {
  void *window = gtk_widget_get_toplevel(g_value_get_object(&values[0])), *event = g_value_get_boxed(&values[1]);
  GType chooser = g_type_from_name("GtkFileChooserDialog");
  if (!chooser || !g_type_check_instance_is_a(window, chooser)) return 1;
  unsigned code;
  int is_choice = gdk_event_get_keyval(event, &code) ? code != KEY_RETURN && code != KEY_KEYPAD_ENTER
                                                     : gdk_event_get_button(event, &code);
  if (is_choice && gtk_dialog_get_widget_for_response(window, RESPONSE_ACCEPT))
    gtk_dialog_set_default_response(window, RESPONSE_ACCEPT);
  return 1;
}

void gtk_module_init(int *argc, char ***argv) {
  g_type_class_ref(gtk_widget_get_type());
  g_signal_add_emission_hook(g_signal_lookup("event", gtk_widget_get_type()), 0, on_event, 0, 0);
}
