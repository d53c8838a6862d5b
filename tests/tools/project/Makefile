# A build as it would be written for nvcc.
NVCC ?= nvcc
CUDA_HOME ?= /usr/local/cuda
FLAGS = -O3 -g -arch=sm_60 -Xcompiler -Wall -Iinclude -I$(CUDA_HOME)/include -MMD -MP
OBJECTS = main.o reduce.o scale.o count.o

statistics: $(OBJECTS)
	$(NVCC) -o $@ $^ -L$(CUDA_HOME)/lib64 -lcudart -lm

%.o: %.cu
	$(NVCC) $(FLAGS) -std=c++17 -lineinfo --use_fast_math -c $< -o $@

%.o: %.cpp
	$(NVCC) $(FLAGS) -c $< -o $@

%.o: %.c
	$(NVCC) $(FLAGS) -c $<

-include $(OBJECTS:.o=.d)
