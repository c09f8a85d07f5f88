/* The live view of `saew watch`. A screen is a JSON object that holds each model's last estimate.
 */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* Takes `estimate`, from export_reply(). */
int screen_update(json_t *screen, json_t *estimate, saew_error *error);

/* Redraws the whole terminal, at whatever size it now has. */
int screen_draw(json_t *screen, bool connected, saew_error *error);

#endif
