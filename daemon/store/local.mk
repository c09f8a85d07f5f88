daemon_libdaemon_la_SOURCES += \
	daemon/store/backup.c daemon/store/backup.h \
	daemon/store/compactor.c daemon/store/compactor.h daemon/store/directory.c \
	daemon/store/directory.h daemon/store/high_water_mark.c daemon/store/high_water_mark.h \
	daemon/store/journal_writer.c daemon/store/journal_writer.h daemon/store/recovery.c \
	daemon/store/recovery.h daemon/store/snapshot.c daemon/store/snapshot.h daemon/store/store.c \
	daemon/store/store.h
daemon_libdaemon_la_SOURCES += \
	daemon/store/deaths.c daemon/store/deaths.h daemon/store/aside_folder.c daemon/store/aside_folder.h
daemon_libdaemon_la_SOURCES += \
	daemon/store/past.c daemon/store/past.h daemon/store/replica.c daemon/store/replica.h
