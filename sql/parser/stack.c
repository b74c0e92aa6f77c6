#include <pthread.h>

#include "_cgo_export.h"

static void *enter(void *handle) {
	txdbRunOnThread((uintptr_t) handle);
	return NULL;
}

// Returns zero once the thread has ended, or an errno if it could not start.
int txdb_run_with_stack(uintptr_t handle, size_t bytes) {
	pthread_attr_t attributes;
	pthread_t thread;
	int error = pthread_attr_init(&attributes);
	if (error != 0) {
		return error;
	}
	error = pthread_attr_setstacksize(&attributes, bytes);
	if (error == 0) {
		error = pthread_create(&thread, &attributes, enter, (void *) handle);
	}
	pthread_attr_destroy(&attributes);
	return error != 0 ? error : pthread_join(thread, NULL);
}
