/* What the project's own programs need of a model beyond saew.h. It is not installed. */
#ifndef SAEW_HOST_H
#define SAEW_HOST_H

#include "saew.h"

#endif
