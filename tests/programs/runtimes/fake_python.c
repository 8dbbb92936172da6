/* Only the symbols by which CPython is known. -DVERSION gives PY_VERSION_HEX. */
#ifdef IMPORTS
extern const unsigned long Py_Version;
void _PyEval_EvalFrameDefault(void);
void (*volatile loop)(void);

unsigned long use(void)
{
    loop = _PyEval_EvalFrameDefault;
    return Py_Version;
}
#else
#ifndef CODE_BASIC_SIZE
#define CODE_BASIC_SIZE 184 /* 3.11's */
#endif

const unsigned long Py_Version = VERSION;
unsigned long PyCode_Type[8] = {[4] = CODE_BASIC_SIZE};
__attribute__((section(".PyRuntime"))) char _PyRuntime[1024] = {1};

void _PyEval_EvalFrameDefault(void)
{
}
#endif
